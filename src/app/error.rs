//! Why a view or a command gave no result.

use std::fmt::Display;

use super::input::Problems;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    NotFound(String),
    /// The question itself cannot be answered, such as one with an unknown filter.
    BadRequest(String),
    Forbidden(String),
    /// Fields of a command are wrong, and nothing was stored.
    Refused(Problems),
    /// Its cause is for the log, not for a visitor.
    Internal(anyhow::Error),
}

impl Error {
    pub fn missing(kind: &str, id: impl Display) -> Self {
        Self::NotFound(format!("There is no {kind} {id}. It may have been deleted."))
    }

    pub fn refused(field: &'static str, problem: impl Into<String>) -> Self {
        let mut problems = Problems::default();
        problems.add(field, problem);
        Self::Refused(problems)
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Internal(error.into())
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Internal(error)
    }
}

/// For the command line and the worker. An internal error keeps its type, so that an outage of the
/// database can still be told from other faults.
impl From<Error> for anyhow::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(text) | Error::BadRequest(text) | Error::Forbidden(text) => {
                Self::msg(text)
            }
            Error::Refused(problems) => Self::msg(problems.to_string()),
            Error::Internal(error) => error,
        }
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::Refused(problems)
    }
}

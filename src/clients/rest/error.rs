//! What can go wrong with a request to Buildkite or Jenkins.

use crate::{clients::storage, model::ProviderName};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub service: ProviderName,
    pub kind: Kind,
    pub message: String,
}

/// Each asks for another reaction from the worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    RateLimited,
    BadToken,
    /// The token may not read this.
    Forbidden,
    /// Deleted, expired, or hidden from this token.
    Missing,
    TooLarge,
    /// Asking again would not help.
    Refused,
    Transient,
}

impl Error {
    /// Whether any other request would fail in the same way.
    pub fn stops_all_requests(&self) -> bool {
        matches!(self.kind, Kind::RateLimited | Kind::BadToken)
    }

    pub(super) fn of_storage(service: ProviderName, error: &storage::Error) -> Self {
        let kind = match error {
            storage::Error::Status(404 | 410) => Kind::Missing,
            storage::Error::TooLarge(_) => Kind::TooLarge,
            storage::Error::Status(_) | storage::Error::Transient(_) => Kind::Transient,
        };
        Self { service, kind, message: error.to_string() }
    }
}

/// For things that may well have been deleted.
pub fn or_none<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(Error { kind: Kind::Missing, .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

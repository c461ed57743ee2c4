//! What can go wrong with a request, and the status that each gives.

use std::collections::BTreeMap;

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::last_page::Instead;
use crate::app::{self, input::Problems};

pub type PageResult<T = axum::response::Html<String>> = Result<T, PageError>;

#[derive(Debug)]
pub enum PageError {
    NotFound(String),
    BadRequest(String),
    Unauthorized,
    Forbidden(String),
    TooLarge(String),
    /// The list has no such page. This is the address of the nearest that it has.
    PastTheEnd(String),
    /// What is wrong with each field of a submission.
    Refused(Problems),
    /// Its cause goes to the log, never to the browser.
    Internal(anyhow::Error),
}

impl PageError {
    pub fn no_such_page() -> Self {
        Self::NotFound("There is no page at this address.".into())
    }
}

impl From<app::Error> for PageError {
    fn from(error: app::Error) -> Self {
        match error {
            app::Error::NotFound(text) => Self::NotFound(text),
            app::Error::BadRequest(text) => Self::BadRequest(text),
            app::Error::Forbidden(text) => Self::Forbidden(text),
            app::Error::Refused(problems) => Self::Refused(problems),
            app::Error::Internal(error) => Self::Internal(error),
        }
    }
}

impl From<anyhow::Error> for PageError {
    fn from(error: anyhow::Error) -> Self {
        Self::Internal(error)
    }
}

impl From<askama::Error> for PageError {
    fn from(error: askama::Error) -> Self {
        Self::Internal(error.into())
    }
}

impl From<std::io::Error> for PageError {
    fn from(error: std::io::Error) -> Self {
        Self::Internal(error.into())
    }
}

/// What an error says, until it is written as a page or as JSON.
#[derive(Clone)]
pub struct Explanation {
    pub message: String,
    pub fields: BTreeMap<&'static str, String>,
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let mut fields = BTreeMap::new();
        let (status, message) = match self {
            Self::PastTheEnd(address) => {
                return (Extension(Instead(address.clone())), Redirect::to(&address))
                    .into_response();
            }
            Self::NotFound(text) => (StatusCode::NOT_FOUND, text),
            Self::BadRequest(text) => (StatusCode::BAD_REQUEST, text),
            Self::Unauthorized => {
                let text = "Sign in, or send a valid token as `Authorization: Bearer …`.";
                (StatusCode::UNAUTHORIZED, text.into())
            }
            Self::Forbidden(text) => (StatusCode::FORBIDDEN, text),
            Self::TooLarge(text) => (StatusCode::PAYLOAD_TOO_LARGE, text),
            Self::Refused(problems) => {
                fields = problems.by_field();
                (StatusCode::UNPROCESSABLE_ENTITY, problems.to_string())
            }
            Self::Internal(error) => {
                tracing::error!("a page failed: {error:#}");
                if app::is_outage(&error) {
                    let text = "The database does not answer. Try again in a moment.";
                    (StatusCode::SERVICE_UNAVAILABLE, text.into())
                } else {
                    (StatusCode::INTERNAL_SERVER_ERROR, "The server's log names the cause.".into())
                }
            }
        };
        (status, Extension(Explanation { message, fields })).into_response()
    }
}

/// Every error of the API.
#[derive(Serialize, JsonSchema)]
pub struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Serialize, JsonSchema)]
struct ErrorDetail {
    status: u16,
    message: String,
    /// For 422, what is wrong with each field.
    fields: BTreeMap<&'static str, String>,
}

impl ErrorBody {
    pub fn new(status: StatusCode, Explanation { message, fields }: Explanation) -> Self {
        Self { error: ErrorDetail { status: status.as_u16(), message, fields } }
    }
}

//! What can go wrong with a request, and the status that each gives.

use std::collections::BTreeMap;

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

pub type PageResult<T = axum::response::Html<String>> = Result<T, PageError>;

#[derive(Debug)]
pub enum PageError {
    NotFound(String),
    BadRequest(String),
    Unauthorized,
    Forbidden(String),
    TooLarge(String),
    /// What is wrong with each field of a submission.
    Refused(Vec<(&'static str, String)>),
    /// Its cause goes to the log, never to the browser.
    Internal(anyhow::Error),
}

impl PageError {
    pub fn no_such_page() -> Self {
        Self::NotFound("There is no page at this address.".into())
    }
}

impl<E: Into<anyhow::Error>> From<E> for PageError {
    fn from(error: E) -> Self {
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
        let (status, text) = match self {
            Self::NotFound(text) => (StatusCode::NOT_FOUND, text),
            Self::BadRequest(text) => (StatusCode::BAD_REQUEST, text),
            Self::Unauthorized => (
                StatusCode::UNAUTHORIZED,
                "Sign in, or send a valid token as `Authorization: Bearer …`.".into(),
            ),
            Self::Forbidden(text) => (StatusCode::FORBIDDEN, text),
            Self::TooLarge(text) => (StatusCode::PAYLOAD_TOO_LARGE, text),
            Self::Refused(problems) => {
                fields.extend(problems);
                (
                    StatusCode::UNPROCESSABLE_ENTITY,
                    fields.values().cloned().collect::<Vec<_>>().join(" "),
                )
            }
            Self::Internal(error) => {
                tracing::error!("a page failed: {error:#}");
                match crate::store::is_outage(&error) {
                    true => (
                        StatusCode::SERVICE_UNAVAILABLE,
                        "The database does not answer. Try again in a moment.".into(),
                    ),
                    false => (
                        StatusCode::INTERNAL_SERVER_ERROR,
                        "The server's log names the cause.".into(),
                    ),
                }
            }
        };
        (status, Extension(Explanation { message: text, fields })).into_response()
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

/// An id in an address; one that is no number names nothing.
pub fn parse_id<T: std::str::FromStr>(text: &str, kind: &str) -> PageResult<T> {
    text.parse().map_err(|_| missing(kind, text))
}

pub fn missing(kind: &str, id: &str) -> PageError {
    PageError::NotFound(format!("There is no {kind} {id}. It may have been deleted."))
}

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Extension, Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    AppState,
    page::{self, Frame},
};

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

impl<E: Into<anyhow::Error>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self::Internal(error.into())
    }
}

#[derive(Clone)]
struct Explanation(String, BTreeMap<&'static str, String>);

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
        (status, Extension(Explanation(text, fields))).into_response()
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

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    frame: Frame<'a>,
    heading: &'a str,
    text: &'a str,
}

/// Puts an error into the frame of all pages, which a handler's error does not have at hand.
pub async fn render(
    State(app): AppState,
    request: axum::extract::Request,
    next: axum::middleware::Next,
) -> Response {
    let is_api =
        ["/api/", "/webhooks/"].iter().any(|start| request.uri().path().starts_with(start));
    // Postgres cannot take a NUL.
    let response = match request.uri().path().contains("%00") {
        true => PageError::NotFound("There is no page at this address.".into()).into_response(),
        false => next.run(request).await,
    };
    let (status, explanation) =
        (response.status(), response.extensions().get::<Explanation>().cloned());
    let heading = status.canonical_reason().unwrap_or("Error");
    let body = match explanation {
        explanation if is_api && status.as_u16() >= 400 => {
            let Explanation(message, fields) =
                explanation.unwrap_or(Explanation(format!("{heading}."), BTreeMap::new()));
            Json(ErrorBody { error: ErrorDetail { status: status.as_u16(), message, fields } })
                .into_response()
        }
        Some(Explanation(text, _)) => {
            page::render(&ErrorPage { frame: Frame::new(&app, ""), heading, text: &text })
                .into_response()
        }
        None => return response,
    };
    let allowed = response
        .headers()
        .get(http::header::ALLOW)
        .cloned()
        .map(|methods| [(http::header::ALLOW, methods)]);
    (
        status,
        allowed,
        (status == StatusCode::UNAUTHORIZED)
            .then_some([(http::header::WWW_AUTHENTICATE, "Bearer")]),
        body,
    )
        .into_response()
}

/// An id in an address; one that is no number names nothing.
pub fn parse_id<T: std::str::FromStr>(text: &str, kind: &str) -> PageResult<T> {
    text.parse().map_err(|_| missing(kind, text))
}

pub fn missing(kind: &str, id: &str) -> PageError {
    PageError::NotFound(format!("There is no {kind} {id}. It may have been deleted."))
}

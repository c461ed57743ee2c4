use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};

use super::{
    AppState,
    page::{self, Frame},
};

pub type PageResult<T = axum::response::Html<String>> = Result<T, PageError>;

#[derive(Debug)]
pub enum PageError {
    NotFound(String),
    BadRequest(String),
    Forbidden(String),
    /// Its cause goes to the log, never to the browser.
    Internal(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self::Internal(error.into())
    }
}

#[derive(Clone)]
struct Explanation(String);

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let (status, text) = match self {
            Self::NotFound(text) => (StatusCode::NOT_FOUND, text),
            Self::BadRequest(text) => (StatusCode::BAD_REQUEST, text),
            Self::Forbidden(text) => (StatusCode::FORBIDDEN, text),
            Self::Internal(error) => {
                tracing::error!("a page failed: {error:#}");
                match error.downcast_ref() {
                    Some(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => (
                        StatusCode::SERVICE_UNAVAILABLE,
                        "The database does not answer. Try again in a moment.".into(),
                    ),
                    _ => (
                        StatusCode::INTERNAL_SERVER_ERROR,
                        "The server's log names the cause.".into(),
                    ),
                }
            }
        };
        (status, Extension(Explanation(text))).into_response()
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    frame: Frame<'a>,
    heading: &'a str,
    text: &'a str,
}

/// Puts an error into the frame of all pages, which a handler's error does not have at hand.
pub async fn render(State(app): AppState, response: Response) -> Response {
    let Some(Explanation(text)) = response.extensions().get() else { return response };
    let heading = response.status().canonical_reason().unwrap_or("Error");
    match page::render(&ErrorPage { frame: Frame::new(&app, ""), heading, text }) {
        Ok(html) => (response.status(), html).into_response(),
        Err(_) => response,
    }
}

/// An id in an address; one that is no number names nothing.
pub fn parse_id<T: std::str::FromStr>(text: &str, kind: &str) -> PageResult<T> {
    text.parse().map_err(|_| missing(kind, text))
}

pub fn missing(kind: &str, id: &str) -> PageError {
    PageError::NotFound(format!("There is no {kind} {id}. It may have been deleted."))
}

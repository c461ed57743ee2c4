//! A form posts to its own page, which shows it again, as it was typed, if a field is wrong.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use serde::Deserialize;

use super::frame;
use crate::{
    app::{self, input::Problems},
    web::error::PageResult,
};

/// Set after an edit of ticked rows, to how many they were.
#[derive(Deserialize)]
pub struct Saved {
    pub saved: Option<usize>,
}

/// What became of a command that a form sent.
pub enum Submission<T> {
    Stored(T),
    Refused(Problems),
}

impl<T> Submission<T> {
    /// Any error but wrong fields is the whole page's.
    pub fn of(result: app::Result<T>) -> PageResult<Self> {
        match result {
            Ok(stored) => Ok(Self::Stored(stored)),
            Err(app::Error::Refused(problems)) => Ok(Self::Refused(problems)),
            Err(other) => Err(other.into()),
        }
    }
}

/// A page with a form in it. With problems, its status says that nothing was stored.
pub fn render(page: &impl Template, problems: &Problems) -> PageResult<Response> {
    let status =
        if problems.is_empty() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
    Ok((status, frame::render(page)?).into_response())
}

/// The answer to a form that was stored, so that reloading the page does not send it again.
pub fn go_to(address: impl ToString) -> Response {
    Redirect::to(&address.to_string()).into_response()
}

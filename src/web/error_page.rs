//! Writes an error as a page, or as JSON for a program.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Json,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header};

use super::{
    error::{ErrorBody, Explanation, PageError},
    pages::frame::{self, Frame},
};
use crate::app::App;

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    frame: Frame<'a>,
    heading: &'a str,
    text: &'a str,
}

/// Puts an error into the frame of all pages, which a handler's error does not have at hand.
pub async fn render(State(app): State<App>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_for_a_program = path.starts_with("/api/") || path.starts_with("/webhooks/");
    // Postgres cannot take a NUL.
    let response = if path.contains("%00") {
        PageError::no_such_page().into_response()
    } else {
        next.run(request).await
    };

    let status = response.status();
    let heading = status.canonical_reason().unwrap_or("Error");
    let explanation = response.extensions().get::<Explanation>().cloned();
    let body = if is_for_a_program && status >= StatusCode::BAD_REQUEST {
        let plain = || Explanation { message: format!("{heading}."), fields: BTreeMap::new() };
        Json(ErrorBody::new(status, explanation.unwrap_or_else(plain))).into_response()
    } else if let Some(explanation) = explanation {
        let page = ErrorPage { frame: Frame::new(&app, ""), heading, text: &explanation.message };
        frame::render(&page).into_response()
    } else {
        return response;
    };

    let allowed = response.headers().get(header::ALLOW).cloned();
    let allowed = allowed.map(|methods| [(header::ALLOW, methods)]);
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, allowed, challenge, body).into_response()
}

//! Who is asking, and whether the request may change anything.

use axum::{
    extract::{FromRequestParts, Request},
    middleware::Next,
    response::Response,
};
use http::{header, request::Parts};

use super::error::{PageError, PageResult};

/// The name that a change is recorded under: that of the user who runs the server.
pub struct Actor(pub String);

impl<S: Sync> FromRequestParts<S> for Actor {
    type Rejection = PageError;

    async fn from_request_parts(_: &mut Parts, _: &S) -> PageResult<Self> {
        Ok(Self(crate::config::local_user()))
    }
}

/// A page of another site must not be able to submit a form here.
pub async fn refuse_cross_site_writes(request: Request, next: Next) -> PageResult<Response> {
    if !request.method().is_safe() && !is_same_origin(request.headers()) {
        return Err(PageError::Forbidden(
            "A page of another site cannot change anything here.".into(),
        ));
    }
    Ok(next.run(request).await)
}

/// A program that is no browser sends neither header.
fn is_same_origin(headers: &http::HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text(header::ORIGIN.as_str())) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) == text(header::HOST.as_str())
        }
        (None, None) => true,
    }
}

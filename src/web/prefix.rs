//! Serves the pages under the path of `public_url`, whether or not the proxy takes that path off.
//! Handlers and templates know nothing of it.

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::header;

use super::AppState;
use crate::recognize::regex;

pub async fn apply(State(app): AppState, mut request: Request, next: Next) -> Response {
    let prefix = app.config.path_prefix();
    if prefix.is_empty() {
        return next.run(request).await;
    }
    let whole = request.uri().path_and_query().map_or("", |whole| whole.as_str());
    let rest =
        whole.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    if let Some(uri) =
        rest.and_then(|rest| format!("/{}", rest.trim_start_matches('/')).parse().ok())
    {
        *request.uri_mut() = uri;
    }
    let (mut parts, body) = next.run(request).await.into_parts();
    let text =
        |name| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (location, is_page) =
        (text(header::LOCATION), text(header::CONTENT_TYPE).starts_with("text/html"));
    if let Some(value) =
        location.starts_with('/').then(|| format!("{prefix}{location}").parse().ok()).flatten()
    {
        parts.headers.insert(header::LOCATION, value);
    }
    if !is_page {
        return Response::from_parts(parts, body);
    }
    // Quotes in people's text are escaped, so only the templates' own attributes match.
    let html = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let html = regex!(r#" (href|src|action)="/"#)
        .replace_all(&String::from_utf8_lossy(&html), |found: &regex::Captures<'_>| {
            format!(" {}=\"{prefix}/", &found[1])
        })
        .into_owned();
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(parts, Body::from(html))
}

//! Serves the site under the path of `public_url`, whether or not the proxy takes that path off.
//! Routes and redirects are written without it; templates add it to their links through the frame.

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderValue, Uri, header};

use crate::app::App;

pub async fn apply(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let prefix = app.config.path_prefix();
    if prefix.is_empty() {
        return next.run(request).await;
    }
    if let Some(uri) = without_prefix(request.uri(), prefix) {
        *request.uri_mut() = uri;
    }
    let mut response = next.run(request).await;
    if let Some(location) = response.headers_mut().get_mut(header::LOCATION)
        && let Some(prefixed) = with_prefix(location, prefix)
    {
        *location = prefixed;
    }
    response
}

fn without_prefix(uri: &Uri, prefix: &str) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(prefix)?;
    if !rest.is_empty() && !rest.starts_with(['/', '?']) {
        return None;
    }
    format!("/{}", rest.trim_start_matches('/')).parse().ok()
}

/// `None` for a redirect to another site.
fn with_prefix(location: &HeaderValue, prefix: &str) -> Option<HeaderValue> {
    let path = location.to_str().ok().filter(|location| location.starts_with('/'))?;
    format!("{prefix}{path}").parse().ok()
}

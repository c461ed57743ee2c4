//! Whether a request may go on.

use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, Request, State},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use http::header;

use super::{
    headers::{is_own_host, is_same_origin, text},
    identity::identify,
    visitor::VISITOR,
};
use crate::{
    app::App,
    config::{AccessMode, Config},
    model::Permission,
    web::{
        error::{PageError, PageResult},
        link::Link,
    },
};

/// Every route is closed unless it is named here.
pub async fn guard(State(app): State<App>, request: Request, next: Next) -> PageResult<Response> {
    let path = request.uri().path();
    if matches!(path, "/healthz" | "/readyz" | "/webhooks/github") {
        return Ok(next.run(request).await);
    }
    check_site(&app.config, &request)?;
    if path.starts_with("/static/") || path.starts_with("/auth/") {
        return Ok(next.run(request).await);
    }

    let connection = request.extensions().get::<ConnectInfo<SocketAddr>>();
    let peer = connection.map(|peer| peer.ip().to_canonical());
    let Some(visitor) = identify(&app, request.headers(), peer).await? else {
        return answer_a_stranger(&app.config, &request);
    };
    if visitor.permission < needed_for(&request) {
        let name = visitor.name;
        return Err(PageError::Forbidden(format!(
            "{name} may read here, but not make this change."
        )));
    }
    Ok(VISITOR.scope(visitor, next.run(request)).await)
}

/// Keeps the pages of other sites from using a visitor's browser.
fn check_site(config: &Config, request: &Request) -> PageResult<()> {
    let host = text(request.headers(), "host").or(request.uri().host());
    if !is_own_host(config, host.unwrap_or_default()) {
        let why = "This server does not answer to that name. \
            Set `public_url` to the address that people use.";
        return Err(PageError::Forbidden(why.into()));
    }
    if !request.method().is_safe() && !is_same_origin(config, request.headers()) {
        let why = "A page of another site cannot change anything here.";
        return Err(PageError::Forbidden(why.into()));
    }
    Ok(())
}

/// A person is sent to sign in; a program gets an error.
fn answer_a_stranger(config: &Config, request: &Request) -> PageResult<Response> {
    let path = request.uri().path();
    let is_page = request.method().is_safe()
        && !path.starts_with("/api/")
        && path != "/metrics"
        && !request.headers().contains_key(header::AUTHORIZATION);
    if !is_page || config.access.mode != AccessMode::Github {
        return Err(PageError::Unauthorized);
    }
    let sign_in = Link::at("/auth/login").with("next", request.uri());
    Ok(Redirect::to(&sign_in.to_string()).into_response())
}

fn needed_for(request: &Request) -> Permission {
    match request.uri().path() {
        _ if request.method().is_safe() => Permission::Read,
        // It is posted only because its text is too long for an address.
        path if path.starts_with("/causes/") && path.ends_with("/ticket/form") => Permission::Read,
        "/api/v1/uploads" => Permission::Upload,
        _ => Permission::Write,
    }
}

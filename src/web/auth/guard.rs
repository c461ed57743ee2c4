//! Who is asking, and whether the request may go on.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::{ConnectInfo, Request, State},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use http::{HeaderMap, header};
use url::Url;

use super::{cookies, visitor::VISITOR};
use crate::{
    app::App,
    config::{AccessMode, Config, local_user},
    model::{Identity, Permission},
    store::operations::credentials,
    web::{
        AppState,
        error::{PageError, PageResult},
        link::Link,
    },
};

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
}

/// Every route is closed unless it is named here.
pub async fn guard(State(app): AppState, request: Request, next: Next) -> PageResult<Response> {
    let (path, headers, is_write) =
        (request.uri().path(), request.headers(), !request.method().is_safe());
    if matches!(path, "/healthz" | "/readyz" | "/webhooks/github") {
        return Ok(next.run(request).await);
    }
    if !is_own_host(&app.config, text(headers, "host").or(request.uri().host()).unwrap_or_default())
    {
        return Err(PageError::Forbidden("This server does not answer to that name. Set `public_url` to the address that people use.".into()));
    }
    if is_write && !is_same_origin(&app.config, headers) {
        return Err(PageError::Forbidden(
            "A page of another site cannot change anything here.".into(),
        ));
    }
    if path.starts_with("/static/") || path.starts_with("/auth/") {
        return Ok(next.run(request).await);
    }
    let peer =
        request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
    let Some(visitor) = identify(&app, headers, peer).await? else {
        let is_page = !is_write
            && !path.starts_with("/api/")
            && path != "/metrics"
            && !headers.contains_key(header::AUTHORIZATION);
        return match app.config.access.mode {
            AccessMode::Github if is_page => {
                Ok(Redirect::to(&Link::at("/auth/login").with("next", request.uri()).to_string())
                    .into_response())
            }
            _ => Err(PageError::Unauthorized),
        };
    };
    let needed = match path {
        _ if !is_write => Permission::Read,
        "/api/v1/uploads" => Permission::Upload,
        _ => Permission::Write,
    };
    if visitor.permission < needed {
        return Err(PageError::Forbidden(format!(
            "{} may read here, but not make this change.",
            visitor.name
        )));
    }
    Ok(VISITOR.scope(visitor, next.run(request)).await)
}

async fn identify(
    app: &App,
    headers: &HeaderMap,
    peer: Option<IpAddr>,
) -> PageResult<Option<Identity>> {
    let access = &app.config.access;
    // A proxy may pass on a bearer token of its own.
    let bearer = text(headers, "authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(kind, _)| kind.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    let secret = bearer
        .filter(|token| token.starts_with("gfx_") || access.mode != AccessMode::Proxy)
        .map(str::to_owned);
    if let Some(secret) =
        secret.or_else(|| cookies::session(headers).filter(|_| access.mode == AccessMode::Github))
    {
        return Ok(credentials::identify(&mut app.store.db().await?, &secret).await?);
    }
    let anyone = |name| Ok(Some(Identity { name, permission: Permission::Write }));
    match access.mode {
        AccessMode::Local => anyone(local_user()),
        AccessMode::Open => anyone("anonymous".into()),
        AccessMode::Github => Ok(None),
        AccessMode::Proxy => {
            let is_trusted = peer.is_some_and(|peer| {
                access.trusted_proxies.iter().any(|network| network.contains(&peer))
            });
            // With two of them, one may be the client's own.
            let only = |name: &str| {
                text(headers, name).filter(|_| headers.get_all(name).iter().count() == 1)
            };
            let Some(name) = only(&access.user_header)
                .and_then(|name| crate::config::check_name(name).ok())
                .filter(|_| is_trusted)
            else {
                return Ok(None);
            };
            let groups = access
                .groups_header
                .as_deref()
                .and_then(only)
                .unwrap_or_default()
                .split(',')
                .map(str::trim);
            let own: Vec<&str> = groups.chain([name.as_str(), "*"]).collect();
            let is_in = |list: &[String]| {
                list.iter().any(|entry| own.iter().any(|own| own.eq_ignore_ascii_case(entry)))
            };
            match (is_in(&access.triagers), is_in(&access.viewers)) {
                (true, _) => anyone(name),
                (_, true) => Ok(Some(Identity { name, permission: Permission::Read })),
                _ => Err(PageError::Forbidden(format!(
                    "{name} is neither a viewer nor a triager here."
                ))),
            }
        }
    }
}

/// Without a sign-in, a site whose name resolves to this machine could read everything.
fn is_own_host(config: &Config, host: &str) -> bool {
    let public = config.public_url.as_ref().and_then(Url::host);
    let is_checked = config.access.mode == AccessMode::Local
        || (config.access.mode == AccessMode::Open && public.is_some());
    !is_checked
        || Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
            Some(url::Host::Domain(name)) => name == "localhost" || url.host() == public,
            address => {
                address.is_some()
                    && (config.access.mode == AccessMode::Open
                        || address == public
                        || url
                            .host_str()
                            .unwrap_or_default()
                            .trim_matches(['[', ']'])
                            .parse::<IpAddr>()
                            .is_ok_and(|ip| ip.is_loopback()))
            }
        })
}

/// A program that is no browser sends neither header.
fn is_same_origin(config: &Config, headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) == text(headers, "host")
                || config
                    .public_url
                    .as_ref()
                    .is_some_and(|url| url.origin().ascii_serialization() == origin)
        }
        (None, None) => true,
    }
}

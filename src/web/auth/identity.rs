//! Who is asking: by a token, a session, a proxy's word, or as anyone who can reach the server.

use std::net::IpAddr;

use http::HeaderMap;

use super::{cookies, headers::text};
use crate::{
    app::{App, operations::sessions},
    config::{Access, AccessMode, check_name, local_user},
    model::{Identity, Permission},
    web::error::{PageError, PageResult},
};

pub async fn identify(
    app: &App,
    headers: &HeaderMap,
    peer: Option<IpAddr>,
) -> PageResult<Option<Identity>> {
    let access = &app.config.access;
    if let Some(secret) = secret_of(access.mode, headers) {
        return Ok(sessions::identify(app, &secret).await?);
    }
    let writer = |name| Ok(Some(Identity { name, permission: Permission::Write }));
    match access.mode {
        AccessMode::Local => writer(local_user()),
        AccessMode::Open => writer("anonymous".into()),
        AccessMode::Github => Ok(None),
        AccessMode::Proxy => named_by_proxy(access, headers, peer),
    }
}

/// Of a token, or else of a session.
fn secret_of(mode: AccessMode, headers: &HeaderMap) -> Option<String> {
    let bearer = text(headers, "authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(kind, _)| kind.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim().to_owned());
    // A proxy may pass on a bearer token of its own.
    let token = bearer.filter(|token| token.starts_with("gfx_") || mode != AccessMode::Proxy);
    token.or_else(|| cookies::session(headers).filter(|_| mode == AccessMode::Github))
}

fn named_by_proxy(
    access: &Access,
    headers: &HeaderMap,
    peer: Option<IpAddr>,
) -> PageResult<Option<Identity>> {
    let is_trusted = |peer| access.trusted_proxies.iter().any(|network| network.contains(&peer));
    if !peer.is_some_and(is_trusted) {
        return Ok(None);
    }
    // With two of them, one may be the client's own.
    let only =
        |name: &str| text(headers, name).filter(|_| headers.get_all(name).iter().count() == 1);
    let Some(name) = only(&access.user_header).and_then(|name| check_name(name).ok()) else {
        return Ok(None);
    };

    let groups = access.groups_header.as_deref().and_then(only).unwrap_or_default();
    let own: Vec<&str> = groups.split(',').map(str::trim).chain([name.as_str(), "*"]).collect();
    let is_in = |list: &[String]| {
        list.iter().any(|entry| own.iter().any(|own| own.eq_ignore_ascii_case(entry)))
    };
    let permission = if is_in(&access.triagers) {
        Permission::Write
    } else if is_in(&access.viewers) {
        Permission::Read
    } else {
        return Err(PageError::Forbidden(format!(
            "{name} is neither a viewer nor a triager here."
        )));
    };
    Ok(Some(Identity { name, permission }))
}

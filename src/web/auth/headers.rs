//! What a request's headers say of where it comes from.

use http::HeaderMap;
use url::{Host, Url};

use crate::config::{AccessMode, Config};

/// A value that is no text reads as empty, not as absent.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
}

/// Without a sign-in, a site whose name resolves to this machine could read everything.
pub fn is_own_host(config: &Config, host: &str) -> bool {
    let public = config.public_url.as_ref().and_then(Url::host);
    let is_open = config.access.mode == AccessMode::Open;
    let is_checked = config.access.mode == AccessMode::Local || (is_open && public.is_some());
    if !is_checked {
        return true;
    }
    let Ok(url) = Url::parse(&format!("http://{host}")) else { return false };
    match url.host() {
        None => false,
        host if host == public => true,
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => is_open || address.is_loopback(),
        Some(Host::Ipv6(address)) => is_open || address.is_loopback(),
    }
}

/// A program that is no browser sends neither header.
pub fn is_same_origin(config: &Config, headers: &HeaderMap) -> bool {
    if let Some(site) = text(headers, "sec-fetch-site") {
        return matches!(site, "same-origin" | "none");
    }
    let Some(origin) = text(headers, "origin") else { return true };
    let origin_host = origin.split_once("://").map(|(_, host)| host);
    let public_origin = config.public_url.as_ref().map(|url| url.origin().ascii_serialization());
    origin_host == text(headers, "host") || public_origin.as_deref() == Some(origin)
}

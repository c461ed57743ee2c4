//! The cookies.

use cookie::{Cookie, SameSite, time::Duration as Age};
use http::{HeaderMap, HeaderName, header};

use crate::config::Config;

pub const SESSION: &str = "gfxtriage_session";
/// The state, the PKCE verifier and the page to return to, while the person is at GitHub.
pub const ATTEMPT: &str = "gfxtriage_attempt";
/// Whose work `/mine` shows in this browser, percent-encoded.
pub const OWNER: &str = "gfxtriage_owner";

pub fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    let all = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(Cookie::split_parse);
    all.flatten().find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

pub fn set(config: &Config, name: &str, value: &str, age: Age) -> (HeaderName, String) {
    let is_secure = config.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
    let cookie = Cookie::build((name, value))
        .path(format!("{}/", config.path_prefix()))
        .http_only(true)
        .secure(is_secure)
        .same_site(SameSite::Lax)
        .max_age(age);
    (header::SET_COOKIE, cookie.to_string())
}

pub fn session(headers: &HeaderMap) -> Option<String> {
    read(headers, SESSION)
}

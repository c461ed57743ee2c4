//! What the HTTP clients share.

use std::time::Duration;

use chrono::TimeDelta;

/// No quota lasts longer than an hour, so a header that asks for more is wrong.
pub const LONGEST_PAUSE: TimeDelta = TimeDelta::minutes(61);

pub fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("gfxtriage/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_secs(60))
}

/// The outer errors repeat the URL, which may be a signed one.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let text = root.to_string();
    let first_line = text.lines().next().unwrap_or_default();
    first_line.split(" for url").next().unwrap_or_default().to_owned()
}

/// Only such an address may become a link on a page.
pub fn web_link(url: Option<String>) -> Option<String> {
    url.filter(|url| url.starts_with("https://") || url.starts_with("http://"))
}

/// For messages, which must not hold the query of a signed URL.
pub fn path_of(url: &str) -> String {
    url::Url::parse(url).map(|url| url.path().to_owned()).unwrap_or_default()
}

//! The services that the product reads, each with lenient types of its own.

pub mod chat;
pub mod git;
pub mod github;
pub mod jira;
pub mod storage;
pub mod upload;

use std::time::Duration;

fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("gfxtriage/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_secs(60))
}

/// The outer errors repeat the URL, which may be a signed one.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let text = root.to_string();
    text.lines().next().unwrap_or_default().split(" for url").next().unwrap_or_default().to_owned()
}

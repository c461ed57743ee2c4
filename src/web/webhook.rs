//! `/webhooks/github`: a signed delivery is a prompt to poll. Nothing in it is stored.

use aws_lc_rs::hmac;
use axum::extract::State;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::{
    AppState,
    error::{PageError, PageResult},
};
use crate::{model::RepoName, store::operations::tasks};

/// GitHub sends nothing larger.
pub const MAX_BYTES: usize = 25 << 20;

pub async fn receive(
    State(app): AppState,
    headers: HeaderMap,
    body: Bytes,
) -> PageResult<StatusCode> {
    let secret = app.config.github.webhook_secret.as_ref().ok_or_else(|| {
        PageError::Forbidden("Webhooks are off. Set GITHUB_WEBHOOK_SECRET.".into())
    })?;
    let signature = headers
        .get("x-hub-signature-256")
        .and_then(|value| hex::decode(value.as_bytes().strip_prefix(b"sha256=")?).ok());
    hmac::verify(
        &hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes()),
        &body,
        &signature.unwrap_or_default(),
    )
    .map_err(|_| PageError::Forbidden("The signature is wrong.".into()))?;
    let in_form = || {
        url::form_urlencoded::parse(&body)
            .find(|(name, _)| name == "payload")
            .and_then(|(_, json)| serde_json::from_str(&json).ok())
    };
    let event: Value = serde_json::from_slice(&body).ok().or_else(in_form).unwrap_or_default();
    let is_news = !matches!(
        event["action"].as_str(),
        Some("requested" | "queued" | "waiting" | "in_progress" | "created")
    );
    if let Some(name) = event["repository"]["full_name"]
        .as_str()
        .and_then(|name| name.parse::<RepoName>().ok())
        .filter(|_| is_news)
    {
        tasks::prompt(&mut app.store.db().await?, &name.as_str().to_lowercase()).await?;
    }
    Ok(StatusCode::ACCEPTED)
}

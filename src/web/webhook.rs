//! `/webhooks/github`: a signed delivery is a prompt to poll. Nothing in it is stored.

use aws_lc_rs::hmac;
use axum::extract::State;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::error::{PageError, PageResult};
use crate::{
    app::{App, ci::polling},
    model::RepoName,
};

/// GitHub sends nothing larger.
pub const MAX_BYTES: usize = 25 << 20;
/// After these, there are no results to read yet.
const EARLY_ACTIONS: [&str; 5] = ["requested", "queued", "waiting", "in_progress", "created"];

pub async fn receive(
    State(app): State<App>,
    headers: HeaderMap,
    body: Bytes,
) -> PageResult<StatusCode> {
    let Some(secret) = &app.config.github.webhook_secret else {
        return Err(PageError::Forbidden("Webhooks are off. Set GITHUB_WEBHOOK_SECRET.".into()));
    };
    if !is_signed(secret.expose(), &headers, &body) {
        return Err(PageError::Forbidden("The signature is wrong.".into()));
    }
    let event = event_in(&body).unwrap_or_default();
    if let Some(repo) = changed_repository(&event) {
        polling::prompt(&app, &repo, checked_commit(&event)).await?;
    }
    Ok(StatusCode::ACCEPTED)
}

fn is_signed(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let header = headers.get("x-hub-signature-256");
    let signature =
        header.and_then(|value| hex::decode(value.as_bytes().strip_prefix(b"sha256=")?).ok());
    signature.is_some_and(|signature| hmac::verify(&key, body, &signature).is_ok())
}

fn event_in(body: &[u8]) -> Option<Value> {
    // A webhook's settings choose between JSON and a form with the JSON in one field.
    let in_form = || {
        let (_, json) = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")?;
        serde_json::from_str(&json).ok()
    };
    serde_json::from_slice(body).ok().or_else(in_form)
}

fn changed_repository(event: &Value) -> Option<RepoName> {
    if event["action"].as_str().is_some_and(|action| EARLY_ACTIONS.contains(&action)) {
        return None;
    }
    event["repository"]["full_name"].as_str()?.parse().ok()
}

/// The commit on which a status, or a check of another app than Actions, has ended.
fn checked_commit(event: &Value) -> Option<&str> {
    let check = &event["check_run"];
    let of_check = check["head_sha"].as_str().filter(|_| check["app"]["slug"] != "github-actions");
    of_check.or(event["sha"].as_str()).filter(|sha| !sha.contains('\0'))
}

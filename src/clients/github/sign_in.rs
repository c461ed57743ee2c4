//! Signing a person in with GitHub, and asking where they are a member.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_lc_rs::digest;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;

use super::error::message_in;
use crate::{
    clients::transport::{http_client, root_cause},
    config::{Config, Secret},
    model::{Permission, text::cut},
};

pub const CALLBACK: &str = "/auth/callback";

pub fn authorize_url(config: &Config, state: &str, verifier: &str) -> String {
    let challenge =
        BASE64_URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, verifier.as_bytes()));
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([
            ("client_id", config.access.client_id.as_deref().unwrap_or_default()),
            ("redirect_uri", &config.page_url(CALLBACK)),
            ("scope", "read:org"),
            ("state", state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ])
        .finish();
    format!("{}/login/oauth/authorize?{query}", config.github_web_url())
}

pub struct Person {
    pub id: i64,
    pub login: String,
    /// `None` for one who is an active member of nothing that the settings name.
    pub permission: Option<Permission>,
    /// For each group of which GitHub would not tell, a sentence with its reason.
    pub refusals: Vec<String>,
}

/// GitHub's own reason for a 403, such as SAML or an OAuth app that is not approved.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Forbidden(String);

/// Their token is used for this alone, and is not kept.
pub async fn person(config: &Config, code: &str, verifier: &str) -> Result<Person> {
    // A redirect can mean "not a member", so none is followed.
    let client = http_client()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(Duration::from_secs(20))
        .build()?;
    let token = exchange_code(&client, config, code, verifier).await?;
    let root = config.github.api_url.as_str().trim_end_matches('/');
    let get = |path: &str| ask(client.get(format!("{root}{path}")).bearer_auth(&token));

    let user = get("/user").await?;
    let (Some(id), Some(login)) = (user["id"].as_i64(), user["login"].as_str()) else {
        bail!("GitHub did not say who you are");
    };
    let mut person = Person { id, login: login.to_owned(), permission: None, refusals: Vec::new() };
    let triagers = config.access.triagers.iter().map(|group| (group, Permission::Write));
    let viewers = config.access.viewers.iter().map(|group| (group, Permission::Read));
    for (group, permission) in triagers.chain(viewers) {
        let path = match group.split_once('/') {
            Some((org, team)) => format!("/orgs/{org}/teams/{team}/memberships/{login}"),
            None => format!("/user/memberships/orgs/{group}"),
        };
        let membership = match get(&path).await {
            Err(error) if error.is::<Forbidden>() => {
                person.refusals.push(format!("GitHub does not tell who is in {group} ({error})"));
                continue;
            }
            answer => answer?,
        };
        // An invitation that has not been accepted is found too.
        if membership["state"] == "active" {
            person.permission = Some(permission);
            break;
        }
    }
    Ok(person)
}

/// Returns the person's token.
async fn exchange_code(
    client: &reqwest::Client,
    config: &Config,
    code: &str,
    verifier: &str,
) -> Result<String> {
    let access = &config.access;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([
            ("client_id", access.client_id.as_deref().unwrap_or_default()),
            ("client_secret", access.client_secret.as_ref().map_or("", Secret::expose)),
            ("code", code),
            ("redirect_uri", &config.page_url(CALLBACK)),
            ("code_verifier", verifier),
        ])
        .finish();
    let request = client
        .post(format!("{}/login/oauth/access_token", config.github_web_url()))
        .header("content-type", "application/x-www-form-urlencoded")
        .body(form);
    let granted = ask(request).await?;
    // A refusal comes with status 200 too.
    let token = granted["access_token"].as_str().with_context(|| {
        format!("GitHub answered `{}`", cut(granted["error"].as_str().unwrap_or("no token"), 100))
    })?;
    Ok(token.to_owned())
}

/// Null where GitHub has no such thing.
async fn ask(request: reqwest::RequestBuilder) -> Result<Value> {
    let answer = request
        .header("accept", "application/json")
        .send()
        .await
        .map_err(|error| anyhow!("cannot reach GitHub: {}", root_cause(&error)))?;
    ensure!(!answer.status().is_server_error(), "GitHub answered {}", answer.status());
    if answer.status() == http::StatusCode::FORBIDDEN {
        let body = answer.bytes().await.unwrap_or_default();
        bail!(Forbidden(format!("403 {}", message_in(&body))));
    }
    Ok(if answer.status().is_success() {
        answer.json().await.unwrap_or_default()
    } else {
        Value::Null
    })
}

//! The token for each owner: that of the App's installation there, else the personal one.

use anyhow::{Context, ensure};
use chrono::{TimeDelta, Utc};
use foldhash::HashMap;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use octocrab::Octocrab;
use serde_json::{Value, json};
use url::Url;

use super::{Error, error, read_body};
use crate::{
    clients::http_client,
    config::{GitHubSettings, Secret},
    model::Time,
};

#[derive(Clone)]
pub struct Credential {
    pub api: Octocrab,
    pub token: Secret,
}

pub struct Credentials {
    base: Url,
    transport: reqwest::Client,
    personal: Option<Credential>,
    app: Option<(String, EncodingKey)>,
    /// By owner, with the time until which it holds. `None`: the App is not installed there.
    installations: tokio::sync::Mutex<HashMap<String, (Option<Credential>, Time)>>,
}

impl Credentials {
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        ensure!(
            settings.has_credentials(),
            "GITHUB_TOKEN is not set, and GitHub gives out artifacts only with a token. Set it to one \
             that can read Actions, Contents and Pull requests, such as the output of `gh auth token`"
        );
        ensure!(
            settings
                .token
                .iter()
                .flat_map(|token| token.expose().bytes())
                .all(|byte| byte.is_ascii_graphic()),
            "GITHUB_TOKEN holds a space, a line break or another character that no token has; set it again"
        );
        let app = settings.app.as_ref().map(|app| {
            let pem = std::fs::read(&app.file)
                .context("cannot read the file that GITHUB_APP_KEY_FILE names")?;
            anyhow::Ok((
                app.id.clone(),
                EncodingKey::from_rsa_pem(&pem)
                    .ok()
                    .context("GITHUB_APP_KEY_FILE holds no RSA key in PEM")?,
            ))
        });
        // Redirects are followed by the caller, which knows the hosts that may see a token.
        let transport = http_client()
            .read_timeout(settings.stall)
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        let mut all = Self {
            base: settings.api_url.clone(),
            transport,
            personal: None,
            app: app.transpose()?,
            installations: Default::default(),
        };
        all.personal =
            settings.token.as_ref().map(|token| all.with_token(token.expose())).transpose()?;
        Ok(all)
    }

    fn with_token(&self, token: &str) -> Result<Credential, Error> {
        let api = Octocrab::builder()
            .base_uri(self.base.as_str().trim_end_matches('/'))
            .ok()
            .filter(|_| token.bytes().all(|byte| byte.is_ascii_graphic()))
            .and_then(|builder| {
                builder
                    .personal_token(token.to_owned())
                    .add_header(http::header::ACCEPT, "application/vnd.github+json".to_owned())
                    .build_with_reqwest(self.transport.clone())
                    .ok()
            });
        api.map(|api| Credential { api, token: Secret::new(token) }).ok_or_else(|| {
            Error::Refused("a token or GITHUB_API_URL cannot be used in a request".into())
        })
    }

    /// `repository` is `owner/name`.
    pub async fn of(&self, repository: &str) -> Result<Credential, Error> {
        let (owner, mut known) = (
            repository.split('/').next().unwrap_or_default().to_lowercase(),
            self.installations.lock().await,
        );
        if let Some((id, key)) = &self.app
            && known.get(&owner).is_none_or(|(_, until)| *until <= Utc::now())
        {
            known.insert(owner.clone(), self.install(id, key, repository).await?);
        }
        let found =
            known.get(&owner).and_then(|(own, _)| own.clone()).or_else(|| self.personal.clone());
        found.ok_or_else(|| Error::Missing {
            path: repository.to_owned(),
            message: "the App is not installed there, and GITHUB_TOKEN is not set".into(),
        })
    }

    async fn install(
        &self,
        id: &str,
        key: &EncodingKey,
        repository: &str,
    ) -> Result<(Option<Credential>, Time), Error> {
        let now = Utc::now();
        // GitHub's clock may differ from this one.
        let claims =
            json!({"iss": id, "iat": now.timestamp() - 60, "exp": now.timestamp() + 9 * 60});
        let proof = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key)
            .map_err(|_| Error::BadAppKey("it cannot sign".into()))?;
        let (app, root) = (self.with_token(&proof)?.api, self.base.as_str().trim_end_matches('/'));
        let Some(installation) =
            self.answer(app._get(format!("{root}/repos/{repository}/installation")).await).await?
        else {
            return Ok((None, now + TimeDelta::minutes(10)));
        };
        let made = app
            ._post(
                format!(
                    "{root}/app/installations/{}/access_tokens",
                    installation["id"].as_u64().unwrap_or(0)
                ),
                None::<&()>,
            )
            .await;
        let made = self.answer(made).await?.unwrap_or_default();
        let token = made["token"]
            .as_str()
            .ok_or_else(|| Error::Transient("GitHub gave the App no token".into()))?;
        let expires_at = made["expires_at"]
            .as_str()
            .and_then(|at| at.parse().ok())
            .unwrap_or(now + TimeDelta::hours(1));
        Ok((Some(self.with_token(token)?), expires_at - TimeDelta::minutes(10)))
    }

    /// `None` for 404.
    async fn answer(
        &self,
        sent: octocrab::Result<super::Response>,
    ) -> Result<Option<Value>, Error> {
        let response = sent.map_err(|error| Error::unreachable(self.base.as_str(), &error))?;
        let (status, body) = (response.status(), read_body(response).await?);
        match status.as_u16() {
            200..300 => Ok(Some(serde_json::from_slice(&body).unwrap_or_default())),
            401 => Err(Error::BadAppKey(error::message_in(&body))),
            404 => Ok(None),
            _ => Err(Error::of_status(status, "the App's installation", &error::message_in(&body))),
        }
    }
}

//! The token for each owner: that of the App's installation there, else the personal one.
//!
//! octocrab signs the App's proofs, and mints, keeps and renews each installation's token. Which
//! installation an owner has is asked here.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
use foldhash::HashMap;
use http::{StatusCode, header};
use octocrab::{
    DefaultOctocrabBuilderConfig, NoAuth, NoSvc, NotLayerReady, Octocrab, OctocrabBuilder,
    auth::EncodingKey,
    models::{AppId, InstallationId},
    secrecy::ExposeSecret,
};
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::{
    answer::read_body,
    error::{self, Error},
};
use crate::{
    clients::transport::http_client,
    config::{AppKey, GitHubSettings, Secret},
};

/// A token that is handed out lasts at least so long. git cannot renew one during a fetch.
const MIN_TOKEN_LIFE: Duration = Duration::from_secs(10 * 60);
/// An owner that lacks the App is not asked about again for so long.
const NOT_INSTALLED_FOR: Duration = Duration::from_secs(10 * 60);

type Builder = OctocrabBuilder<NoSvc, DefaultOctocrabBuilderConfig, NoAuth, NotLayerReady>;

#[derive(Clone)]
pub struct Credential {
    /// Shared, because a clone of an `Octocrab` would keep a renewed token to itself.
    pub api: Arc<Octocrab>,
    /// For git.
    pub token: Secret,
}

pub struct Credentials {
    personal: Option<Credential>,
    app: Option<App>,
}

impl Credentials {
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        ensure!(
            settings.has_credentials(),
            "GITHUB_TOKEN is not set, and GitHub gives out artifacts only with a token. Set it to one \
             that can read Actions, Contents and Pull requests, such as the output of `gh auth token`"
        );
        let personal = settings.token.as_ref().map(|token| personal(settings, token));
        let app = settings.app.as_ref().map(|key| App::new(settings, key));
        Ok(Self { personal: personal.transpose()?, app: app.transpose()? })
    }

    /// `repository` is `owner/name`.
    pub async fn of(&self, repository: &str) -> Result<Credential, Error> {
        if let Some(app) = &self.app
            && let Some(credential) = app.credential(repository).await?
        {
            return Ok(credential);
        }
        self.personal.clone().ok_or_else(|| Error::Missing {
            path: repository.to_owned(),
            message: "the App is not installed there, and GITHUB_TOKEN is not set".into(),
        })
    }
}

fn personal(settings: &GitHubSettings, token: &Secret) -> anyhow::Result<Credential> {
    // octocrab would panic on one that cannot stand in a header.
    ensure!(
        token.expose().bytes().all(|byte| byte.is_ascii_graphic()),
        "GITHUB_TOKEN holds a space, a line break or another character that no token has; set it again"
    );
    let api = connect(settings, Octocrab::builder().personal_token(token.expose().to_owned()))?;
    Ok(Credential { api: Arc::new(api), token: token.clone() })
}

fn connect(settings: &GitHubSettings, builder: Builder) -> anyhow::Result<Octocrab> {
    // Redirects are followed by the caller, which knows the hosts that may see a token.
    let transport = http_client()
        .read_timeout(settings.stall)
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    builder
        .add_header(header::ACCEPT, "application/vnd.github+json".to_owned())
        .base_uri(settings.api_url.as_str().trim_end_matches('/'))
        .and_then(|builder| builder.build_with_reqwest(transport))
        .map_err(|_| anyhow!("a token or GITHUB_API_URL cannot be used in a request"))
}

struct App {
    /// Speaks as the App itself.
    api: Octocrab,
    base: Url,
    /// By owner, in lower case. Held while a token is minted, so that only one is.
    installations: Mutex<HashMap<String, Installation>>,
}

#[derive(Clone)]
enum Installation {
    Present(Arc<Octocrab>),
    Absent { asked_at: Instant },
}

impl App {
    fn new(settings: &GitHubSettings, key: &AppKey) -> anyhow::Result<Self> {
        let id = key.id.parse().ok().context(
            "GITHUB_APP_ID is no number. Set it to the App ID on the App's page, not its client ID",
        )?;
        let pem = std::fs::read(&key.file)
            .context("cannot read the file that GITHUB_APP_KEY_FILE names")?;
        let key = EncodingKey::from_rsa_pem(&pem)
            .ok()
            .context("GITHUB_APP_KEY_FILE holds no RSA key in PEM")?;
        let api = connect(settings, Octocrab::builder().app(AppId(id), key))?;
        Ok(Self { api, base: settings.api_url.clone(), installations: Mutex::default() })
    }

    /// `None` where the App is not installed.
    async fn credential(&self, repository: &str) -> Result<Option<Credential>, Error> {
        let owner = repository.split('/').next().unwrap_or_default().to_lowercase();
        let mut installations = self.installations.lock().await;
        let known = installations.get(&owner).filter(|known| match known {
            Installation::Present(_) => true,
            Installation::Absent { asked_at } => asked_at.elapsed() < NOT_INSTALLED_FOR,
        });
        let installation = match known {
            Some(known) => known.clone(),
            None => self.look_up(repository).await?,
        };
        installations.insert(owner.clone(), installation.clone());
        let Installation::Present(api) = installation else { return Ok(None) };

        let buffer = MIN_TOKEN_LIFE.try_into().unwrap_or_default();
        match api.installation_token_with_buffer(buffer).await {
            Ok(token) => Ok(Some(Credential { api, token: Secret::new(token.expose_secret()) })),
            Err(error) => {
                // The App may have been removed, or installed anew under another id.
                installations.remove(&owner);
                Err(self.explain(&error))
            }
        }
    }

    /// octocrab's own call for this needs a whole `Installation`, of which only the id matters.
    async fn look_up(&self, repository: &str) -> Result<Installation, Error> {
        #[derive(Deserialize)]
        struct Found {
            id: InstallationId,
        }

        let root = self.base.as_str().trim_end_matches('/');
        let sent = self.api._get(format!("{root}/repos/{repository}/installation")).await;
        let response = sent.map_err(|error| self.explain(&error))?;
        let status = response.status();
        let body = read_body(response).await?;
        if status == StatusCode::NOT_FOUND {
            return Ok(Installation::Absent { asked_at: Instant::now() });
        }
        if !status.is_success() {
            return Err(refusal(status, error::message_in(&body)));
        }
        let found: Found = serde_json::from_slice(&body).map_err(|_| no_token())?;
        let api = self.api.installation(found.id).map_err(|error| self.explain(&error))?;
        Ok(Installation::Present(Arc::new(api)))
    }

    fn explain(&self, error: &octocrab::Error) -> Error {
        match error {
            octocrab::Error::GitHub { source, .. } => {
                refusal(source.status_code, error::printable(&source.message))
            }
            octocrab::Error::JWT { .. } => Error::BadAppKey("it cannot sign".into()),
            octocrab::Error::Json { .. } | octocrab::Error::Serde { .. } => no_token(),
            other => Error::unreachable(self.base.as_str(), other),
        }
    }
}

fn refusal(status: StatusCode, message: String) -> Error {
    match status {
        StatusCode::UNAUTHORIZED => Error::BadAppKey(message),
        StatusCode::NOT_FOUND => no_token(),
        _ => Error::of_status(status, "the App's installation", &message),
    }
}

fn no_token() -> Error {
    Error::Transient("GitHub gave the App no token".into())
}

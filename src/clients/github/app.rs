//! A GitHub App's installations and their tokens.
//!
//! octocrab signs the App's proofs, and mints and renews each installation's token. It does not send
//! requests with them: it answers a 401 with a new token, and GitHub may refuse each new one at first.

use std::{collections::hash_map::Entry, time::Duration};

use anyhow::Context;
use foldhash::HashMap;
use http::StatusCode;
use octocrab::{
    Octocrab,
    auth::EncodingKey,
    models::{AppId, InstallationId},
    secrecy::ExposeSecret,
};
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};

use super::{
    answer::read_body,
    connection::{Connector, Credential},
    error::{self, Error},
};
use crate::config::{AppKey, Secret};

/// A token that is handed out lasts at least so long. git cannot renew one during a fetch.
const MIN_TOKEN_LIFE: Duration = Duration::from_secs(10 * 60);
/// A repository that lacks the App is not asked about again for so long.
const NOT_INSTALLED_FOR: Duration = Duration::from_secs(10 * 60);
/// How long GitHub may take to learn of a token that it has minted, and how often it is tried meanwhile.
const TOKEN_SPREADS_WITHIN: Duration = Duration::from_secs(30);
const WAIT_FOR_TOKEN: Duration = Duration::from_secs(2);

pub struct App {
    /// Speaks as the App itself.
    api: Octocrab,
    connector: Connector,
    /// Held while a token is minted, so that only one is.
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// By name, in lower case. An owner may give the App only some of their repositories.
    repositories: HashMap<String, Coverage>,
    installations: HashMap<InstallationId, Installation>,
}

#[derive(Clone, Copy)]
enum Coverage {
    By(InstallationId),
    Missing { asked_at: Instant },
}

struct Installation {
    minter: Octocrab,
    current: Option<Credential>,
}

impl App {
    pub fn new(connector: Connector, key: &AppKey) -> anyhow::Result<Self> {
        let id = key.id.parse().ok().context(
            "GITHUB_APP_ID is no number. Set it to the App ID on the App's page, not its client ID",
        )?;
        let pem = std::fs::read(&key.file)
            .context("cannot read the file that GITHUB_APP_KEY_FILE names")?;
        let key = EncodingKey::from_rsa_pem(&pem)
            .ok()
            .context("GITHUB_APP_KEY_FILE holds no RSA key in PEM")?;
        let api = connector.connect(Octocrab::builder().app(AppId(id), key))?;
        Ok(Self { api, connector, known: Mutex::default() })
    }

    /// `None` where the App is not installed.
    pub async fn credential(&self, repository: &str) -> Result<Option<Credential>, Error> {
        let name = repository.to_lowercase();
        let mut known = self.known.lock().await;
        let remembered = known.repositories.get(&name).filter(|coverage| match coverage {
            Coverage::By(_) => true,
            Coverage::Missing { asked_at } => asked_at.elapsed() < NOT_INSTALLED_FOR,
        });
        let coverage = match remembered {
            Some(&coverage) => coverage,
            None => self.look_up(repository).await?,
        };
        known.repositories.insert(name.clone(), coverage);
        let Coverage::By(id) = coverage else { return Ok(None) };
        let credential = self.token_of(&mut known, id).await;
        if credential.is_err() {
            // The App may have been removed, or installed anew under another id.
            known.repositories.remove(&name);
        }
        credential.map(Some)
    }

    /// So that it is asked again whether the App is installed there.
    pub async fn forget(&self, repository: &str) {
        self.known.lock().await.repositories.remove(&repository.to_lowercase());
    }

    /// After a 401 to one of its tokens. Returns whether the request is worth sending again.
    pub async fn recover(&self, refused: &Credential) -> bool {
        let is_refused = |installation: &Installation| {
            installation.current.as_ref().is_some_and(|own| own.has_token(refused.token.expose()))
        };
        if !refused.has_worked() && refused.made_at.elapsed() < TOKEN_SPREADS_WITHIN {
            tokio::time::sleep(WAIT_FOR_TOKEN).await;
            return true;
        }
        let mut known = self.known.lock().await;
        known.installations.retain(|_, installation| !is_refused(installation));
        refused.has_worked()
    }

    async fn token_of(&self, known: &mut Known, id: InstallationId) -> Result<Credential, Error> {
        let installation = match known.installations.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let minter = self.api.installation(id).map_err(|error| self.explain(&error))?;
                entry.insert(Installation { minter, current: None })
            }
        };
        let buffer = MIN_TOKEN_LIFE.try_into().unwrap_or_default();
        let minted = installation.minter.installation_token_with_buffer(buffer).await;
        let token = minted.map_err(|error| self.explain(&error))?;
        let token = token.expose_secret();
        if let Some(current) = installation.current.as_ref().filter(|own| own.has_token(token)) {
            return Ok(current.clone());
        }
        let new = self.connector.with_token(Secret::new(token)).map_err(|_| no_token())?;
        Ok(installation.current.insert(Credential { is_of_app: true, ..new }).clone())
    }

    /// octocrab's own call for this needs a whole `Installation`, of which only the id matters.
    async fn look_up(&self, repository: &str) -> Result<Coverage, Error> {
        #[derive(Deserialize)]
        struct Found {
            id: InstallationId,
        }

        let root = self.connector.base.as_str().trim_end_matches('/');
        let sent = self.api._get(format!("{root}/repos/{repository}/installation")).await;
        let response = sent.map_err(|error| self.explain(&error))?;
        let status = response.status();
        let body = read_body(response).await?;
        if status == StatusCode::NOT_FOUND {
            return Ok(Coverage::Missing { asked_at: Instant::now() });
        }
        if !status.is_success() {
            return Err(refusal(status, error::message_in(&body)));
        }
        let found: Found = serde_json::from_slice(&body).map_err(|_| no_token())?;
        Ok(Coverage::By(found.id))
    }

    fn explain(&self, error: &octocrab::Error) -> Error {
        match error {
            octocrab::Error::GitHub { source, .. } => {
                refusal(source.status_code, error::printable(&source.message))
            }
            octocrab::Error::JWT { .. } => Error::BadAppKey("it cannot sign".into()),
            octocrab::Error::Json { .. } | octocrab::Error::Serde { .. } => no_token(),
            other => Error::unreachable(self.connector.base.as_str(), other),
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

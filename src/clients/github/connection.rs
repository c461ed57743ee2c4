//! octocrab, set up to speak to the configured GitHub with one token.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::{anyhow, ensure};
use http::header;
use octocrab::{
    DefaultOctocrabBuilderConfig, NoAuth, NoSvc, NotLayerReady, Octocrab, OctocrabBuilder,
};
use tokio::time::Instant;
use url::Url;

use crate::{
    clients::transport::http_client,
    config::{GitHubSettings, Secret},
};

type Builder = OctocrabBuilder<NoSvc, DefaultOctocrabBuilderConfig, NoAuth, NotLayerReady>;

#[derive(Clone)]
pub struct Credential {
    pub api: Arc<Octocrab>,
    /// For git.
    pub token: Secret,
    pub is_of_app: bool,
    pub made_at: Instant,
    pub has_worked: Arc<AtomicBool>,
}

impl Credential {
    pub fn note_accepted(&self) {
        self.has_worked.store(true, Ordering::Relaxed);
    }

    pub fn has_worked(&self) -> bool {
        self.has_worked.load(Ordering::Relaxed)
    }

    pub fn has_token(&self, token: &str) -> bool {
        self.token.expose() == token
    }
}

pub struct Connector {
    pub base: Url,
    transport: reqwest::Client,
}

impl Connector {
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        // Redirects are followed by the caller, which knows the hosts that may see a token.
        let transport = http_client()
            .read_timeout(settings.stall)
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        Ok(Self { base: settings.api_url.clone(), transport })
    }

    pub fn with_token(&self, token: Secret) -> anyhow::Result<Credential> {
        // octocrab would panic on one that cannot stand in a header.
        ensure!(
            token.expose().bytes().all(|byte| byte.is_ascii_graphic()),
            "GITHUB_TOKEN holds a space, a line break or another character that no token has; set it again"
        );
        let api = self.connect(Octocrab::builder().personal_token(token.expose().to_owned()))?;
        Ok(Credential {
            api: Arc::new(api),
            token,
            is_of_app: false,
            made_at: Instant::now(),
            has_worked: Arc::default(),
        })
    }

    pub fn connect(&self, builder: Builder) -> anyhow::Result<Octocrab> {
        builder
            .add_header(header::ACCEPT, "application/vnd.github+json".to_owned())
            .base_uri(self.base.as_str().trim_end_matches('/'))
            .and_then(|builder| builder.build_with_reqwest(self.transport.clone()))
            .map_err(|_| anyhow!("a token or GITHUB_API_URL cannot be used in a request"))
    }
}

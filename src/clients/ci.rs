//! The clients of all CI services that the settings name.

use anyhow::Result;

use super::{buildkite::Buildkite, github::GitHub, jenkins::Jenkins};
use crate::config::{Config, Source};

#[derive(Default)]
pub struct CiClients {
    pub github: Option<GitHub>,
    pub buildkite: Option<Buildkite>,
    pub jenkins: Vec<Jenkins>,
}

impl CiClients {
    /// With no source, nothing is contacted.
    pub fn new(config: &Config) -> Result<Option<Self>> {
        if config.sources.is_empty() {
            return Ok(None);
        }
        let has_buildkite = config.sources.iter().any(|source| !source.buildkite().is_empty());
        let sites = config.jenkins.iter().map(|site| Jenkins::new(config, site));
        let mut clients = Self {
            github: None,
            buildkite: has_buildkite.then(|| Buildkite::new(config)).transpose()?,
            jenkins: sites.collect::<Result<_>>()?,
        };
        if Self::can_do_without_github(config) {
            tracing::warn!("{}", Self::WITHOUT_GITHUB);
        } else {
            clients.github = Some(GitHub::new(config)?);
        }
        Ok(Some(clients))
    }

    pub const WITHOUT_GITHUB: &str =
        "GITHUB_TOKEN is not set, so pull requests, skips and GitHub's own runs are not read";

    pub fn can_do_without_github(config: &Config) -> bool {
        !config.github.has_credentials() && config.sources.iter().any(Source::has_feeds)
    }
}

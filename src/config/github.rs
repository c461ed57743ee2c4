//! Where GitHub is, and the credentials for it.

use std::{path::PathBuf, str::FromStr, time::Duration};

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;
use serde::Deserialize;
use url::Url;

use super::Secret;
use crate::model::Reserve;

const MAX_RESERVE_PERCENT: u8 = 90;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    api_url: Option<String>,
    poll_seconds: Option<u32>,
    stall_seconds: Option<u32>,
    git_seconds: Option<u32>,
    lookback_days: Option<u16>,
    reserve_percent: Option<u8>,
    app_id: Option<u64>,
    app_key_file: Option<PathBuf>,
}

pub struct GitHubSettings {
    pub api_url: Url,
    pub token: Option<Secret>,
    pub app: Option<AppKey>,
    pub webhook_secret: Option<Secret>,
    pub poll_seconds: u32,
    /// How long an answer or a download may be silent.
    pub stall: Duration,
    /// How long one git command may take in a mirror.
    pub git_limit: Duration,
    /// How far back polls look.
    pub lookback: TimeDelta,
    pub reserve: Reserve,
}

pub struct AppKey {
    pub id: String,
    pub file: PathBuf,
}

impl GitHubSettings {
    pub fn has_credentials(&self) -> bool {
        self.token.is_some() || self.app.is_some()
    }
}

impl Section {
    pub fn with_variables(
        self,
        variable: &impl Fn(&str) -> Option<String>,
    ) -> Result<GitHubSettings> {
        let api_url = variable("GITHUB_API_URL").or(self.api_url);
        let id = variable("GITHUB_APP_ID").or(self.app_id.map(|id| id.to_string()));
        let file = variable("GITHUB_APP_KEY_FILE").map(PathBuf::from).or(self.app_key_file);
        ensure!(
            id.is_some() == file.is_some(),
            "a GitHub App needs both GITHUB_APP_ID and GITHUB_APP_KEY_FILE"
        );
        let lookback_days = number(variable, "GFXTRIAGE_LOOKBACK_DAYS")?.or(self.lookback_days);
        let percent = number(variable, "GFXTRIAGE_RESERVE_PERCENT")?.or(self.reserve_percent);
        let reserve = Reserve { percent: percent.unwrap_or(20) };
        ensure!(
            reserve.percent <= MAX_RESERVE_PERCENT,
            "the reserve of GitHub's quota can be at most {MAX_RESERVE_PERCENT} percent"
        );
        Ok(GitHubSettings {
            api_url: super::web_address(api_url.as_deref().unwrap_or("https://api.github.com"))
                .context("GITHUB_API_URL")?,
            token: variable("GITHUB_TOKEN").map(Secret::new),
            app: id.zip(file).map(|(id, file)| AppKey { id, file }),
            webhook_secret: variable("GITHUB_WEBHOOK_SECRET").map(Secret::new),
            poll_seconds: self.poll_seconds.unwrap_or(300).max(1),
            stall: Duration::from_secs(self.stall_seconds.unwrap_or(60).max(1).into()),
            git_limit: Duration::from_secs(self.git_seconds.unwrap_or(3600).max(1).into()),
            lookback: TimeDelta::days(lookback_days.unwrap_or(14).into()),
            reserve,
        })
    }
}

fn number<T: FromStr>(variable: &impl Fn(&str) -> Option<String>, name: &str) -> Result<Option<T>> {
    let Some(text) = variable(name) else { return Ok(None) };
    let parsed = text.parse().ok();
    parsed.map(Some).with_context(|| format!("{name} must be a small whole number, not `{text}`"))
}

//! Where Buildkite is, and the token for it.

use anyhow::{Context, Result};
use serde::Deserialize;
use url::Url;

use super::Secret;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    api_url: Option<String>,
}

pub struct BuildkiteSettings {
    pub api_url: Url,
    pub token: Option<Secret>,
}

impl Section {
    pub fn with_variables(
        self,
        variable: &impl Fn(&str) -> Option<String>,
    ) -> Result<BuildkiteSettings> {
        let api_url = variable("BUILDKITE_API_URL").or(self.api_url);
        let api_url = api_url.as_deref().unwrap_or("https://api.buildkite.com/v2");
        Ok(BuildkiteSettings {
            api_url: super::web_address(api_url).context("BUILDKITE_API_URL")?,
            token: variable("BUILDKITE_API_TOKEN").map(Secret::new),
        })
    }
}

//! Where a ticket's key leads. Links are built here, never taken from the text that had the key.

use serde::Deserialize;

use super::Config;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JiraSite {
    pub url: String,
    /// A site without prefixes takes all keys that no other site claims.
    #[serde(default)]
    pub prefixes: Vec<String>,
}

impl Config {
    pub fn ticket_url(&self, key: &str) -> Option<String> {
        if let Some((repository, number)) = key.split_once('#') {
            return repository
                .contains('/')
                .then(|| format!("{}/{repository}/issues/{number}", self.github_web_url()));
        }
        let prefix = key.split('-').next()?;
        let claims =
            |site: &&JiraSite| site.prefixes.iter().any(|known| known.eq_ignore_ascii_case(prefix));
        let site = self
            .jira
            .iter()
            .find(claims)
            .or(self.jira.iter().find(|site| site.prefixes.is_empty()));
        let site = match site {
            Some(site) => site.url.trim_end_matches('/'),
            None if prefix == "SWDEV" => "https://ontrack-internal.amd.com",
            None => "https://amd-hub.atlassian.net",
        };
        Some(format!("{site}/browse/{key}"))
    }

    /// Enterprise Server has its pages on the API's own host.
    pub fn github_web_url(&self) -> String {
        self.github.api_url.origin().ascii_serialization().replacen("://api.", "://", 1)
    }
}

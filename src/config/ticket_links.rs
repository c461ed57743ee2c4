//! Jira sites, and where a ticket's key leads. Links are built here, never taken from the text that had the key.

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::{Config, Secret};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JiraSite {
    pub url: String,
    /// Where that is not `url`, as for Cloud's scoped tokens.
    pub api_url: Option<String>,
    /// A site without prefixes takes all keys that no other site claims.
    #[serde(default)]
    pub prefixes: Vec<String>,
    /// With it the token is sent as Cloud wants it, and without as Data Center does.
    pub email: Option<String>,
    /// The variable that holds the token.
    pub token_env: Option<String>,
    #[serde(skip)]
    pub token: Option<Secret>,
    /// The Jira project that tickets are filed in, and its id for a prefilled form.
    pub project: Option<String>,
    pub project_id: Option<u64>,
    pub issue_type: Option<String>,
    pub issue_type_id: Option<u64>,
    #[serde(default)]
    pub write: bool,
}

impl JiraSite {
    pub fn can_file(&self) -> bool {
        self.write && self.token.is_some() && self.project.is_some()
    }
}

/// Checks the sites, and gives each its token. `JIRA_TOKEN` serves only a lone site, so that it
/// never goes to another.
pub(super) fn with_tokens(
    mut sites: Vec<JiraSite>,
    variable: &impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Vec<JiraSite>> {
    if let Some(url) = variable("JIRA_URL").filter(|_| sites.is_empty()) {
        sites.push(toml::Table::from_iter([("url".to_owned(), url.into())]).try_into()?);
    }
    let is_alone = sites.len() == 1;
    for site in &mut sites {
        for url in [Some(&site.url), site.api_url.as_ref()].into_iter().flatten() {
            super::web_address(url).context("the url of a [[jira]] site")?;
        }
        ensure!(
            !site.write || site.project.is_some(),
            "the [[jira]] site {} has `write`, but no `project` to file in",
            site.url
        );
        site.url = site.url.trim_end_matches('/').to_owned();
        site.token = site
            .token_env
            .as_deref()
            .or(is_alone.then_some("JIRA_TOKEN"))
            .and_then(variable)
            .map(Secret::new);
        site.email = site.email.take().or_else(|| variable("JIRA_EMAIL").filter(|_| is_alone));
    }
    Ok(sites)
}

impl Config {
    pub fn jira_site(&self, key: &str) -> Option<&JiraSite> {
        let prefix = key.split('-').next().filter(|_| !key.contains('#'))?;
        let claims =
            |site: &&JiraSite| site.prefixes.iter().any(|known| known.eq_ignore_ascii_case(prefix));
        self.jira.iter().find(claims).or(self.jira.iter().find(|site| site.prefixes.is_empty()))
    }

    pub fn ticket_url(&self, key: &str) -> Option<String> {
        if let Some((repository, number)) = key.split_once('#') {
            return repository
                .contains('/')
                .then(|| format!("{}/{repository}/issues/{number}", self.github_web_url()));
        }
        let site = match self.jira_site(key) {
            Some(site) => &site.url,
            None if key.starts_with("SWDEV-") => "https://ontrack-internal.amd.com",
            None => "https://amd-hub.atlassian.net",
        };
        Some(format!("{site}/browse/{key}"))
    }

    /// Enterprise Server has its pages on the API's own host.
    pub fn github_web_url(&self) -> String {
        self.github.api_url.origin().ascii_serialization().replacen("://api.", "://", 1)
    }
}

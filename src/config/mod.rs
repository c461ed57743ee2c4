//! Settings: from flags, then the environment, then `gfxtriage.toml`.

mod access;
mod buildkite;
mod chat;
mod github;
mod jenkins;
mod loading;
mod mistakes;
mod owners;
mod predicates;
mod presets;
mod review;
mod rule;
mod source;
mod state_labels;
mod ticket_links;

use std::{collections::BTreeMap, path::PathBuf};

pub use access::{Access, AccessMode};
use anyhow::{Context, Result};
pub use buildkite::BuildkiteSettings;
pub use chat::{Chat, ChatKind};
pub use github::{AppKey, GitHubSettings};
pub use jenkins::{JenkinsAddress, JenkinsSite};
pub use owners::{Names, Owners};
pub use presets::Preset;
pub use review::{ReviewSettings, Weekly};
pub use rule::{LogUse, Matched, Rule};
use serde::Deserialize;
pub use source::{FIXTURE_FILES, Source, check_name};
pub use ticket_links::JiraSite;
use url::Url;

use crate::{
    model::{Predicates, RepoName, Repository, ScriptRunner},
    recognize::{Targets, TicketFinder, glob, regex},
};

/// Text that must not reach a log, so it has no `Debug` or `Display`.
#[derive(Clone, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Postgres {
    pub bin_dir: Option<PathBuf>,
    pub download_url: Option<String>,
}

/// Off until one is set.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub days: Option<std::num::NonZeroU16>,
    pub pull_days: Option<std::num::NonZeroU16>,
}

pub struct Config {
    pub database_url: Option<Secret>,
    pub data_dir: PathBuf,
    pub listen: String,
    pub postgres: Postgres,
    pub github: GitHubSettings,
    pub buildkite: BuildkiteSettings,
    pub jenkins: Vec<JenkinsSite>,
    pub access: Access,
    pub retention: Retention,
    pub jira: Vec<JiraSite>,
    /// Where people reach the pages.
    pub public_url: Option<Url>,
    pub chat: Option<Chat>,
    pub review: ReviewSettings,
    pub owners: Owners,
    pub targets: Targets,
    pub tickets: TicketFinder,
    /// A line of a failed job's log that matches one of these is its key line.
    pub key_lines: Vec<regex::Regex>,
    /// The runners that the settings describe, and then those of all presets.
    pub runners: Vec<ScriptRunner>,
    /// What those conditions of skips mean that cannot be followed to a definition.
    pub predicates: Predicates,
    pub sources: Vec<Source>,
    /// Starts of bucket addresses, with what stands in for each.
    mirrors: BTreeMap<String, String>,
    presets: Vec<Preset>,
    disabled: Vec<RepoName>,
}

impl Config {
    /// Where the worker keeps its git mirror of the source.
    pub fn mirror_folder(&self, source: &Source) -> PathBuf {
        self.data_dir.join("mirrors").join(source.key())
    }

    /// The user's own settings and rules for the same repositories come first.
    pub fn add_preset(&mut self, preset: Preset) -> Result<()> {
        if self.presets.contains(&preset) {
            return Ok(());
        }
        self.presets.push(preset);
        for mut source in preset.sources()? {
            source.check(&self.targets).with_context(|| format!("source {}", source.repo))?;
            let name = source.repo.as_str();
            if let Some(own) = self.sources.iter_mut().find(|own| own.repo.is(name)) {
                own.fall_back_on(source);
            } else if !self.disabled.iter().any(|repo| repo.is(name)) {
                source.is_optional = true;
                self.sources.push(source);
            }
        }
        Ok(())
    }

    /// Adds a repository with the default settings, unless it has settings already.
    pub fn add_repository(&mut self, repo: RepoName) {
        match self.sources.iter_mut().find(|source| source.repo.is(repo.as_str())) {
            Some(source) => source.is_optional = false,
            None => self.sources.push(Source::bare(repo)),
        }
    }

    pub fn jenkins_address(&self, link: &str) -> Option<JenkinsAddress> {
        self.jenkins.iter().find_map(|site| site.address_of(link))
    }

    /// The address, or its mirror's. The longest start that fits counts.
    pub fn mirrored(&self, url: &str) -> String {
        let mut mirrors = self.mirrors.iter().rev();
        let mirrored =
            mirrors.find_map(|(from, to)| Some(format!("{to}{}", url.strip_prefix(from)?)));
        mirrored.unwrap_or_else(|| url.to_owned())
    }

    /// A page's whole address, for text that is read elsewhere.
    pub fn page_url(&self, path: &str) -> String {
        let base = self
            .public_url
            .as_ref()
            .map_or_else(|| format!("http://{}", self.listen), Url::to_string);
        format!("{}{path}", base.trim_end_matches('/'))
    }

    /// The path that a proxy serves the pages under, without a closing slash.
    pub fn path_prefix(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    pub fn has_something_to_pull(&self) -> bool {
        !self.sources.is_empty() || self.jira.iter().any(|site| site.token.is_some())
    }

    pub fn is_release_branch(&self, repo: &str, branch: &str) -> bool {
        match self.source(repo).and_then(|source| source.release_branches.as_ref()) {
            Some(patterns) => glob::matches_any(patterns, branch),
            None => glob::matches_any(&["release/*", "release-*", "rocm-jaxlib-v*"], branch),
        }
    }

    /// The repository that one is a fork of: by GitHub's word, else another owner's source of the same name.
    pub fn upstream_of<'a>(&'a self, repository: &'a Repository) -> Option<&'a str> {
        let own = self.source(&repository.name);
        let is_twin = |source: &&Source| {
            own.is_some_and(|own| own.repo != source.repo && own.repo.name() == source.repo.name())
        };
        repository
            .upstream
            .as_deref()
            .or_else(|| self.sources.iter().find(is_twin).map(|source| source.repo.as_str()))
    }

    pub fn source(&self, repo: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.repo.is(repo))
    }
}

/// An empty variable counts as unset, since that is what CI systems make of a missing secret.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn web_address(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| {
        let text = regex!(r"[^/]*@").replace(text, "");
        format!("`{text}` is no web address; it must start with https:// or http://")
    })
}

/// The name that changes are recorded under where nobody has signed in.
pub fn local_user() -> String {
    let user = nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten();
    user.map_or("local".to_owned(), |user| user.name)
}

//! Settings: from flags, then the environment, then `gfxtriage.toml`.

mod access;
mod buildkite;
mod chat;
mod github;
mod jenkins;
mod mistakes;
mod owners;
mod predicates;
mod presets;
mod review;
mod rule;
mod source;
mod state_labels;
mod ticket_links;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub use access::{Access, AccessMode};
use anyhow::{Context, Result, ensure};
pub use buildkite::BuildkiteSettings;
pub use chat::{Chat, ChatKind};
pub use github::{AppKey, GitHubSettings};
pub use jenkins::{JenkinsAddress, JenkinsSite};
pub use owners::Owners;
pub use presets::Preset;
pub use review::{ReviewSettings, Weekly};
pub use rule::{LogUse, Matched, Rule};
use serde::Deserialize;
pub use source::{FIXTURE_FILES, Source, check_name};
pub use ticket_links::JiraSite;
use url::Url;

use crate::{
    model::{Pattern, Predicates, RepoName, Repository, ScriptRunner},
    recognize::{Chip, Targets, TicketFinder, glob, regex},
};

const DEFAULT_FILE: &str = "gfxtriage.toml";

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
struct File {
    database_url: Option<Secret>,
    data_dir: Option<PathBuf>,
    listen: Option<String>,
    postgres: Postgres,
    github: github::Section,
    buildkite: buildkite::Section,
    jenkins: Vec<JenkinsSite>,
    access: Access,
    retention: Retention,
    jira: Vec<JiraSite>,
    public_url: Option<String>,
    chat: chat::Section,
    review: ReviewSettings,
    owner: Vec<owners::Entry>,
    target: Vec<Chip>,
    key_lines: Vec<Pattern>,
    runner: Vec<ScriptRunner>,
    predicates: BTreeMap<String, Vec<String>>,
    presets: Vec<Preset>,
    mirrors: BTreeMap<String, String>,
    source: Vec<Source>,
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
    /// Reads the given file, or `gfxtriage.toml` in the working folder if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let default = Path::new(DEFAULT_FILE);
        let Some(path) = path.or(default.exists().then_some(default)) else {
            return Self::parse("", variable);
        };
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read the settings in {}", path.display()))?;
        Self::parse(&text, variable)
            .with_context(|| format!("wrong settings in {}", path.display()))
    }

    pub fn parse(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let file: File = toml::from_str(text).map_err(|error| mistakes::of_syntax(text, &error))?;
        Self::of_file(file, variable).map_err(|error| mistakes::of_meaning(text, error))
    }

    fn of_file(file: File, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let prefixes: Vec<String> =
            file.jira.iter().flat_map(|site| site.prefixes.clone()).collect();
        for chip in &file.target {
            let is_name = chip.name.starts_with("gfx")
                && chip.name.chars().all(|c| c.is_ascii_alphanumeric());
            ensure!(is_name, "target `{}` must be named like gfx942", chip.name);
            ensure!(
                chip.aliases.iter().all(|alias| !alias.is_empty()),
                "target `{}` has an empty alias",
                chip.name
            );
        }
        let public_url = variable("GFXTRIAGE_PUBLIC_URL")
            .or(file.public_url)
            .map(|url| web_address(&url).context("public_url"))
            .transpose()?;
        let targets = Targets::new(&file.target);
        let mut config = Self {
            predicates: predicates::read(file.predicates, &targets)?,
            database_url: variable("DATABASE_URL").map(Secret).or(file.database_url),
            data_dir: variable("GFXTRIAGE_DATA_DIR")
                .map(PathBuf::from)
                .or(file.data_dir)
                .unwrap_or_else(default_data_dir),
            listen: variable("GFXTRIAGE_LISTEN")
                .or(file.listen)
                .unwrap_or_else(|| "127.0.0.1:8080".into()),
            postgres: Postgres {
                bin_dir: variable("GFXTRIAGE_POSTGRES_BIN")
                    .map(PathBuf::from)
                    .or(file.postgres.bin_dir),
                download_url: variable("GFXTRIAGE_POSTGRES_URL").or(file.postgres.download_url),
            },
            github: file.github.with_variables(&variable)?,
            buildkite: file.buildkite.with_variables(&variable)?,
            jenkins: jenkins::with_tokens(file.jenkins, &variable)?,
            runners: presets::with_runners(file.runner)?,
            access: file.access.with_variables(&variable)?,
            retention: file.retention,
            jira: ticket_links::with_tokens(file.jira, &variable)?,
            public_url,
            chat: file.chat.with_variables(&variable)?,
            review: file.review,
            owners: Owners::new(file.owner)?,
            targets,
            tickets: TicketFinder::new(&prefixes),
            key_lines: file.key_lines.into_iter().map(|pattern| pattern.0).collect(),
            sources: Vec::new(),
            mirrors: file.mirrors,
            presets: Vec::new(),
            disabled: Vec::new(),
        };
        for mirror in config.mirrors.values() {
            web_address(mirror).context("[mirrors]")?;
        }
        for source in resolve_likes(file.source)? {
            ensure!(
                config.source(source.repo.as_str()).is_none(),
                "there are two sources for {}",
                source.repo
            );
            source.check(&config.targets).with_context(|| format!("source {}", source.repo))?;
            for job in &source.jenkins {
                ensure!(
                    config.jenkins_address(job).is_some_and(|address| address.build.is_none()),
                    "`{job}` is not the address of a job on one of the [[jenkins]] sites"
                );
            }
            match source.disabled {
                true => config.disabled.push(source.repo),
                false => config.sources.push(source),
            }
        }
        file.presets.into_iter().try_for_each(|preset| config.add_preset(preset))?;
        for name in variable("GFXTRIAGE_SOURCES")
            .iter()
            .flat_map(|names| names.split([',', ' ']))
            .filter(|name| !name.is_empty())
        {
            match clap::ValueEnum::from_str(name, true) {
                Ok(preset) => config.add_preset(preset)?,
                Err(_) => config.add_repository(
                    name.parse()
                        .map_err(anyhow::Error::msg)
                        .context("GFXTRIAGE_SOURCES takes presets and repositories")?,
                ),
            }
        }
        Ok(config)
    }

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

fn resolve_likes(sources: Vec<Source>) -> Result<Vec<Source>> {
    let mut resolved: Vec<Source> = Vec::new();
    for mut source in sources {
        if let Some(like) = source.like.take() {
            let model = resolved.iter().find(|other| other.repo.is(like.as_str()));
            let model = model.with_context(|| {
                format!("{} is like {like}, which is no source above it", source.repo)
            })?;
            source.fall_back_on(model.clone());
        }
        resolved.push(source);
    }
    Ok(resolved)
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

fn default_data_dir() -> PathBuf {
    // Root's home is closed to the user that Postgres runs as.
    match dirs::data_dir() {
        Some(folder) if !nix::unistd::geteuid().is_root() => folder.join("gfxtriage"),
        _ => PathBuf::from("/var/lib/gfxtriage"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_overrules_the_file() {
        let variable =
            |name: &str| (name == "GITHUB_API_URL").then(|| "http://ghe.test/api/v3".to_owned());
        let config = Config::parse(
            "listen = '127.0.0.1:9'\n[github]\napi_url = 'https://other.test'",
            variable,
        )
        .unwrap();
        assert_eq!(config.github.api_url.as_str(), "http://ghe.test/api/v3");
        assert_eq!(config.listen, "127.0.0.1:9");
    }

    #[test]
    fn a_mistake_is_named_with_its_line_but_without_its_secret() {
        let error = Config::parse("\ndatabase_urll = 'postgres://me:hunter2@db'", |_| None)
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.starts_with("line 2, key `database_urll`: unknown field")
                && !error.contains("hunter2"),
            "{error}"
        );
    }
}

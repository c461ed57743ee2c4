//! Reads the settings file, lets the environment overrule it, and checks the result.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{
    Access, Config, JenkinsSite, JiraSite, Owners, Postgres, Preset, Retention, ReviewSettings,
    Secret, Source, buildkite, chat, github, jenkins, mistakes, owners, predicates, presets,
    source::resolve_likes, ticket_links, variable, web_address,
};
use crate::{
    model::{Pattern, ScriptRunner},
    recognize::{Chip, Targets, TicketFinder},
};

const DEFAULT_FILE: &str = "gfxtriage.toml";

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

//! Checks all that the product depends on, and says how to mend each part.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde_json::Value;

use super::{
    arguments::Sources,
    database::with_store,
    output::{self, Output},
};
use crate::{
    clients::{
        git,
        github::{self, GitHub, wire},
        jira::Jira,
    },
    config::{Config, Source},
    model::Reserve,
    store::operations::status,
};

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    /// What was found, or what is wrong and how to mend it.
    detail: String,
}

impl Check {
    fn new(name: impl Into<String>, result: Result<String>) -> Self {
        Self {
            name: name.into(),
            ok: result.is_ok(),
            detail: result.unwrap_or_else(|error| output::causes_of(&error)),
        }
    }
}

pub async fn run(sources: Sources, settings: Option<&Path>, output: Output) -> Result<()> {
    let loaded =
        Config::load(settings).and_then(|mut config| sources.add_to(&mut config).map(|()| config));
    let git = Check::new("git", git::version());
    let checks = match loaded {
        Err(error) => vec![Check::new("settings", Err(error)), git],
        Ok(config) => {
            let rules: usize = config.sources.iter().map(|source| source.rules.len()).sum();
            let local = [
                Check::new(
                    "settings",
                    Ok(format!("{} source(s), {rules} rule(s)", config.sources.len())),
                ),
                Check::new("data folder", writable(&config.data_dir, "GFXTRIAGE_DATA_DIR")),
                Check::new("temporary folder", writable(&std::env::temp_dir(), "TMPDIR")),
                Check::new("database", database(&config).await),
                git,
            ];
            local.into_iter().chain(github(&config).await).chain(jira(&config).await).collect()
        }
    };
    output.print(&checks, |checks| {
        let line = |check: &Check| {
            format!("{:<7}{}: {}", if check.ok { "ok" } else { "FAILED" }, check.name, check.detail)
        };
        checks.iter().map(line).collect::<Vec<_>>().join("\n")
    })?;
    let failed = checks.iter().filter(|check| !check.ok).count();
    ensure!(failed == 0, "{failed} check(s) failed");
    Ok(())
}

/// A folder that is not there yet is made when it is first needed, so its nearest parent counts.
fn writable(folder: &Path, variable: &str) -> Result<String> {
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(existing).with_context(|| {
        format!("cannot write to {}; set {variable} to another", folder.display())
    })?;
    Ok(folder.display().to_string())
}

async fn database(config: &Config) -> Result<String> {
    let version =
        with_store(config, async |store| Ok(status::server_version(&mut store.db().await?).await?))
            .await?;
    let kind = if config.database_url.is_some() { "named by DATABASE_URL" } else { "private" };
    Ok(format!("Postgres {version}, {kind}; the tables are up to date"))
}

/// With no source, nothing is contacted.
async fn github(config: &Config) -> Vec<Check> {
    if config.sources.is_empty() {
        return vec![Check::new(
            "GitHub",
            Ok("not asked: there is no source. Give --preset NAME or --repo OWNER/NAME".into()),
        )];
    }
    let github = match GitHub::new(config) {
        Ok(github) => github,
        Err(error) => return vec![Check::new("GitHub", Err(error))],
    };
    // These few requests are the person's own.
    github.limits().reserve = Reserve::default();
    let mut checks = Vec::new();
    for source in &config.sources {
        match access(&github, source).await {
            Err(error) if error.stops_all_requests() || error.may_pass() => {
                checks.push(Check::new("GitHub", Err(anyhow!(error))));
                return checks;
            }
            answer => checks.push(Check::new(source.repo.as_str(), answer.map_err(Into::into))),
        }
    }
    let quota = github.limits().quota.map_or("no rate limit".into(), |quota| {
        format!("{} of {} requests left this hour", quota.remaining, quota.allowed)
    });
    checks.insert(0, Check::new("GitHub", Ok(format!("the token is accepted; {quota}"))));
    checks
}

async fn access(github: &GitHub, source: &Source) -> Result<String, github::Error> {
    let name = source.repo.as_str();
    let repository = github::or_none(github.get::<wire::Repository>(&github.url(name, "")).await)?;
    let repository = repository.ok_or_else(|| github::Error::NoRepository(name.to_owned()))?;
    let head = repository.default_branch.unwrap_or_else(|| "HEAD".into());
    let mut parts =
        vec![("runs", "/actions/runs".to_owned()), ("pull requests", "/pulls".to_owned())];
    if source.reads_checks() {
        parts.extend([
            ("checks", format!("/commits/{head}/check-runs")),
            ("statuses", format!("/commits/{head}/statuses")),
        ]);
    }
    for (_, path) in &parts {
        github::or_none(
            github.get::<Value>(&github.url(name, &format!("{path}?per_page=1"))).await,
        )?;
    }
    Ok(format!("can read its {}", parts.iter().map(|part| part.0).collect::<Vec<_>>().join(", ")))
}

async fn jira(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for site in &config.jira {
        checks.push(Check::new(&site.url, match site.token {
            None => Ok("not asked: it has no token, so its tickets' status is unknown. Set JIRA_TOKEN, or `token_env`".into()),
            Some(_) => Jira::connect(site).await.map(|jira| format!("{}; the token is accepted", jira.kind())),
        }));
    }
    checks
}

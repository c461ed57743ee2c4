//! Asks each outside service whether it takes the token, and shows what the settings name.

use anyhow::{Result, anyhow, ensure};
use chrono::Utc;
use serde_json::Value;

use super::check::Check;
use crate::{
    clients::{
        CiClients,
        buildkite::{Buildkite, Listing, SCOPES, Since},
        github::{self, GitHub, wire},
        jenkins::Jenkins,
        jira::Jira,
        rest,
    },
    config::{Config, Source},
    model::Reserve,
};

/// With no source, nothing is contacted.
pub async fn github(config: &Config) -> Vec<Check> {
    if config.sources.is_empty() {
        return vec![Check::new(
            "GitHub",
            Ok("not asked: there is no source. Give --preset NAME or --repo OWNER/NAME".into()),
        )];
    }
    if CiClients::can_do_without_github(config) {
        return vec![Check::warning("GitHub", CiClients::WITHOUT_GITHUB.to_owned())];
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

pub async fn jira(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for site in &config.jira {
        checks.push(Check::new(&site.url, match site.token {
            None => Ok("not asked: it has no token, so its tickets' status is unknown. Set JIRA_TOKEN, or `token_env`".into()),
            Some(_) => Jira::connect(site).await.map(|jira| format!("{}; the token is accepted", jira.kind())),
        }));
    }
    checks
}

pub async fn buildkite(config: &Config) -> Vec<Check> {
    let pipelines = Vec::from_iter(config.sources.iter().flat_map(Source::buildkite));
    if pipelines.is_empty() {
        return Vec::new();
    }
    let client = match Buildkite::new(config) {
        Ok(client) => client,
        Err(error) => return vec![Check::new("Buildkite", Err(error))],
    };
    let mut checks = Vec::new();
    for name in pipelines {
        client.api.wait_for_quota().await;
        let newest = Listing { from: Since::Created(Utc::now()), before: None, page: 1 };
        match client.builds(name, &newest).await {
            Err(error) if error.stops_all_requests() || error.kind == rest::Kind::Transient => {
                return vec![Check::new("Buildkite", Err(error.into()))];
            }
            answer => {
                let found = answer.map(|_| "can read its builds".to_owned());
                checks.push(Check::new(format!("Buildkite {name}"), found.map_err(Into::into)));
            }
        }
    }
    client.api.wait_for_quota().await;
    checks.insert(0, Check::new("Buildkite", buildkite_token(config, &client).await));
    checks
}

async fn buildkite_token(config: &Config, client: &Buildkite) -> Result<String> {
    let has_artifacts = |source: &Source| !source.buildkite().is_empty() && source.has_artifacts();
    let needs_artifacts = config.sources.iter().any(has_artifacts);
    if let Some(scopes) = rest::or_none(client.scopes().await)? {
        let needed =
            SCOPES.into_iter().filter(|scope| needs_artifacts || *scope != "read_artifacts");
        let lacking = Vec::from_iter(needed.filter(|scope| !scopes.iter().any(|own| own == scope)));
        ensure!(lacking.is_empty(), "give BUILDKITE_API_TOKEN the scope {}", lacking.join(" and "));
    }
    let quota = client.api.pace().quota.map_or("no rate limit".into(), |quota| {
        format!("{} of {} requests left this minute", quota.remaining, quota.allowed)
    });
    Ok(format!("the token is accepted; {quota}"))
}

pub async fn jenkins(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for site in &config.jenkins {
        let name = format!("Jenkins {}", site.url);
        let client = match Jenkins::new(config, site) {
            Ok(client) => client,
            Err(error) => {
                checks.push(Check::new(name, Err(error)));
                continue;
            }
        };
        let access = if site.user.is_some() {
            "the token is accepted"
        } else {
            "it can be read without a token"
        };
        let followed = config.sources.iter().flat_map(|source| &source.jenkins);
        let jobs = followed
            .filter_map(|job| site.address_of(job))
            .map(|job| (job.job_url, "can read its builds"));
        for (url, success) in [(site.url.clone(), access)].into_iter().chain(jobs) {
            let found = client.check(&url).await.map(|()| success.to_owned());
            checks.push(Check::new(format!("Jenkins {url}"), found.map_err(Into::into)));
        }
    }
    checks
}

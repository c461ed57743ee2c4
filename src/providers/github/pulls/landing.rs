//! Looks for the commit by which a bot or an import landed a pull request that GitHub calls closed.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::{
    clients::github::{self, wire},
    model::{Commit, PullId, Repository, Time},
    providers::github::{
        context::Context,
        mirror::{self, DORMANT_AFTER, Mirror, run_git},
    },
    store::{
        ci::commits,
        pulls::summaries::{self, PullBrief},
    },
};

/// Such a pull request is closed as soon as its commit is pushed.
const SLACK: TimeDelta = TimeDelta::hours(3);

pub async fn find(context: &Context, repository: &Repository, id: PullId) -> Result<()> {
    let Some(pull) = closed_without_landing(context, id).await? else { return Ok(()) };
    let branch = repository.default_branch.as_ref().unwrap_or(&pull.branch);
    let closed_at = pull.closed_at.unwrap_or_default();
    let nearby = commits_around(context, repository, closed_at).await?;
    save(context, repository, branch, &nearby).await?;

    // Recent history is read from the mirror anyway.
    if Utc::now() - closed_at > DORMANT_AFTER
        && let Some(source) = context.config.source(&repository.name)
        && closed_without_landing(context, id).await?.is_some()
        && let Some(mirror) = mirror::open(context, source, repository).await?
    {
        let link = format!("{}/pull/{}", repository.name, pull.number);
        let linking = commits_with(mirror, branch.clone(), link).await?;
        save(context, repository, branch, &linking).await?;
    }
    Ok(())
}

async fn closed_without_landing(context: &Context, id: PullId) -> Result<Option<PullBrief>> {
    let mut db = context.store.db().await?;
    let pull = summaries::get(&mut db, &[id]).await?.pop();
    Ok(pull.filter(|pull| pull.landed_at.is_none() && pull.closed_at.is_some()))
}

/// Of the default branch.
async fn commits_around(
    context: &Context,
    repository: &Repository,
    at: Time,
) -> Result<Vec<Commit>> {
    let since = (at - SLACK).format("%FT%TZ");
    let until = (at + SLACK).format("%FT%TZ");
    let path = format!("/commits?since={since}&until={until}&per_page=100");
    let url = context.github.url(&repository.name, &path);
    match context.github.all::<wire::BranchCommit>(&url).await {
        Ok(listed) => Ok(listed.into_iter().map(Commit::from).collect()),
        Err(github::Error::Missing { .. } | github::Error::Refused(_)) => Ok(Vec::new()),
        Err(error) => Err(error.into()),
    }
}

async fn commits_with(mirror: Mirror, branch: String, text: String) -> Result<Vec<Commit>> {
    run_git(move || {
        mirror.repo.fetch(&mirror.url, &branch)?;
        mirror.repo.commits_with(&branch, &text)
    })
    .await
}

async fn save(
    context: &Context,
    repository: &Repository,
    branch: &str,
    found: &[Commit],
) -> Result<()> {
    let mut db = context.store.db().await?;
    for commit in found {
        commits::save_one(&mut db, repository.id, branch, commit).await?;
    }
    Ok(())
}

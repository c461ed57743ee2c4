//! Looks for the commit by which a bot or an import landed a pull request that GitHub calls closed.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{Worker, skip_lists};
use crate::{
    clients::github::{self, wire},
    model::{Commit, PullId, Repository, Time},
    store::{
        ci::commits,
        pulls::summaries::{self, PullBrief},
    },
};

/// Such a pull request is closed as soon as its commit is pushed.
const SLACK: TimeDelta = TimeDelta::hours(3);

pub async fn find(worker: &Worker, repository: &Repository, id: PullId) -> Result<()> {
    let missing = async || -> Result<Option<PullBrief>> {
        let pull = summaries::get(&mut worker.store.db().await?, &[id]).await?.pop();
        Ok(pull.filter(|pull| pull.landed_at.is_none() && pull.closed_at.is_some()))
    };
    let Some(pull) = missing().await? else { return Ok(()) };
    let (branch, at) = (
        repository.default_branch.as_ref().unwrap_or(&pull.branch),
        pull.closed_at.unwrap_or_default(),
    );
    let save = async |found: Vec<Commit>| -> Result<()> {
        let mut db = worker.store.db().await?;
        for commit in found {
            commits::save_one(&mut db, repository.id, branch, &commit).await?;
        }
        Ok(())
    };
    let stamp = |at: Time| at.format("%FT%TZ");
    let url = worker.github.url(
        &repository.name,
        &format!("/commits?since={}&until={}&per_page=100", stamp(at - SLACK), stamp(at + SLACK)),
    );
    match worker.github.all::<wire::BranchCommit>(&url).await {
        Err(github::Error::Missing { .. } | github::Error::Refused(_)) => {}
        listed => save(listed?.into_iter().map(Commit::from).collect()).await?,
    }
    // Recent history is read from the mirror anyway.
    let source = worker
        .config
        .source(&repository.name)
        .filter(|_| Utc::now() - at > skip_lists::DORMANT_AFTER);
    if let Some(source) = source
        && missing().await?.is_some()
        && let Some((mirror, url)) = skip_lists::mirror(worker, source, repository).await?
    {
        let (branch, text) = (branch.clone(), format!("{}/pull/{}", repository.name, pull.number));
        save(
            skip_lists::blocking(move || {
                mirror.fetch(&url, &branch).and_then(|()| mirror.commits_with(&branch, &text))
            })
            .await?,
        )
        .await?;
    }
    Ok(())
}

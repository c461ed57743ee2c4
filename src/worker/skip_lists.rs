//! Reads the skip lists of each tracked branch, from a git mirror.

use std::sync::Arc;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use tokio::task::spawn_blocking;

use super::{Worker, task::Task};
use crate::{
    clients::{git::Repo, github},
    config::Source,
    ingest::skip_scan::Scanner,
    model::RepositoryId,
    recognize::TicketScope,
    store::{
        repositories,
        skip_lists::{self, SkipSource},
        workflow_runs,
    },
};

/// A branch with neither a commit this recent nor a run is no longer tested.
const DORMANT_AFTER: TimeDelta = TimeDelta::days(180);

pub async fn run(worker: &Worker, source: &Source, repository: RepositoryId) -> Result<()> {
    let repository = repositories::get(&mut *worker.store.db().await?, repository).await?;
    let Some(url) = repository.clone_url.clone().filter(|url| !url.is_empty()) else {
        return Ok(());
    };
    if source.skips.files.as_ref().is_some_and(Vec::is_empty) {
        return Ok(());
    }
    let folder = worker.config.data_dir.join("mirrors").join(source.key());
    let is_github = url.starts_with(&format!("{}/", worker.config.github_web_url()));
    let token = worker.config.github.token.clone().filter(|_| is_github);
    let (mirror, heads) = blocking({
        let url = url.clone();
        move || {
            let mirror = Repo::mirror(&folder, &url, token.as_ref())?;
            let heads = mirror.remote_branches(&url)?;
            Ok((Arc::new(mirror), heads))
        }
    })
    .await?;

    let settings = format!("{} {:?}", env!("CARGO_PKG_VERSION"), source.skips);
    let default_branch = repository.default_branch.as_deref();
    let tested = workflow_runs::branches(&mut *worker.store.db().await?, repository.id).await?;
    for (branch, head) in heads.iter().filter(|(branch, _)| source.tracks(branch, default_branch)) {
        let is_default = Some(branch.as_str()) == default_branch;
        let skip_source = SkipSource {
            project: source.project(),
            repository: Some(repository.id),
            folder: "",
            branch,
            covers_all_branches: source.skips.all_branches && is_default,
            prefix: source.skips.prefix.as_deref(),
            settings: &settings,
        };
        if skip_lists::is_current(&mut *worker.store.db().await?, &skip_source, head).await? {
            continue;
        }
        let scan = blocking({
            let (mirror, config, repository) =
                (Arc::clone(&mirror), Arc::clone(&worker.config), repository.clone());
            let (url, branch, head, files) =
                (url.clone(), branch.clone(), head.clone(), source.skips.files.clone());
            let is_tested = is_default || tested.contains(&branch);
            move || {
                let reference = format!("refs/heads/{branch}");
                if !mirror.commit(&reference).is_ok_and(|commit| commit.sha == head) {
                    mirror.fetch(&url, &branch)?;
                }
                let commit = mirror.commit(&reference)?;
                let is_live = is_tested || commit.committed_at > Some(Utc::now() - DORMANT_AFTER);
                let scanner = Scanner {
                    tickets: &config.tickets,
                    scope: TicketScope::of(&repository),
                    files: files.as_deref(),
                };
                is_live.then(|| scanner.commit(&mirror, commit)).transpose()
            }
        });
        let Some(scan) = scan.await? else { continue };
        let mut transaction = worker.store.begin().await?;
        for commit in skip_lists::save(&mut transaction, &skip_source, &scan, Utc::now()).await? {
            Task::PullsOfCommit { repository: repository.id, sha: commit.sha }
                .enqueue(&mut transaction, source)
                .await?;
        }
        transaction.commit().await?;
    }
    Ok(())
}

/// git does not say which of its failures will pass, so each waits for the next poll.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    Ok(spawn_blocking(work).await?.map_err(|error| github::Error::Refused(format!("{error:#}")))?)
}

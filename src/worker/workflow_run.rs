//! Lists a finished workflow run's jobs and artifacts, and queues the downloads.

use anyhow::Result;

use super::{Worker, task::Task};
use crate::{
    clients::github::{self, wire},
    config::Source,
    ingest::attribution,
    model::{Job, RepositoryId},
    store::{artifacts, repositories, workflow_runs},
};

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    id: i64,
) -> Result<()> {
    let mut db = worker.store.db().await?;
    let name = repositories::get(&mut db, repository).await?.name;
    let run = workflow_runs::get(&mut db, id).await?;
    let handled = artifacts::handled_ids(&mut db, id).await?;
    drop(db);

    let url =
        |path: &str| worker.github.url(&name, &format!("/actions/runs/{id}/{path}per_page=100"));
    let mut wanted = or_empty(worker.github.all::<wire::Artifact>(&url("artifacts?")).await)?;
    wanted.retain(|artifact| {
        !handled.contains(&artifact.id)
            && source.downloads(&artifact.name, artifact.size_in_bytes.unwrap_or(0))
    });
    // Most workflows upload no reports, and their jobs are not worth a request.
    let jobs: Vec<Job> = match wanted.is_empty() && handled.is_empty() {
        true => Vec::new(),
        false => or_empty(worker.github.all::<wire::Job>(&url("jobs?filter=all&")).await)?
            .into_iter()
            .map(Job::from)
            .collect(),
    };

    let mut transaction = worker.store.begin().await?;
    workflow_runs::save_jobs(&mut transaction, id, &attribution::without_copies(&jobs)).await?;
    for artifact in wanted {
        let task =
            Task::Artifact { repository, workflow_run: id, created_at: run.created_at, artifact };
        task.enqueue(&mut transaction, source).await?;
    }
    workflow_runs::mark_read(&mut transaction, &run).await?;
    Ok(transaction.commit().await?)
}

/// A run may have been deleted since it was listed.
fn or_empty<T>(answer: Result<Vec<T>, github::Error>) -> Result<Vec<T>, github::Error> {
    github::or_none(answer).map(Option::unwrap_or_default)
}

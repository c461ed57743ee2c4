//! Lists a repository's workflow runs.
//!
//! GitHub cannot list runs by when they changed, and a re-run keeps its old place in the list. So
//! each poll goes over all the time in which a re-run is possible, in windows with fixed edges,
//! whose pages mostly answer 304.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};

use super::Worker;
use crate::{
    clients::github::wire,
    config::Source,
    model::{Repository, Time, workflow_stem},
    recognize::glob,
    store::{
        ci::{
            commits,
            http_pages::{self, SeenPage},
            workflow_runs,
        },
        pulls::pull_requests,
    },
};

const RERUN_PERIOD: TimeDelta = TimeDelta::days(30);
const WINDOW_SECONDS: i64 = 8 * 24 * 60 * 60;
/// A filtered list gives out no more rows than this, whatever its total.
const RESULT_CAP: i64 = 1000;
/// GitHub Actions is no older.
const EARLIEST_RUN: i64 = 1_538_352_000;

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    let Some(patterns) = &source.workflows else {
        return read_list(worker, repository, "/actions/runs", since).await;
    };
    if patterns.is_empty() {
        return Ok(());
    }
    // Asked by its file name, GitHub can answer with a workflow that was deleted long ago.
    let workflows = worker.remembered::<wire::Workflow>(
        worker.github.url(&repository.name, "/actions/workflows?per_page=100"),
    );
    for workflow in workflows.await? {
        if workflow.state.as_deref() != Some("deleted")
            && glob::matches_any(patterns, workflow_stem(&workflow.path))
        {
            read_list(
                worker,
                repository,
                &format!("/actions/workflows/{}/runs", workflow.id),
                since,
            )
            .await?;
        }
    }
    Ok(())
}

async fn read_list(
    worker: &Worker,
    repository: &Repository,
    path: &str,
    since: Time,
) -> Result<()> {
    let now = Utc::now();
    let oldest = since.min(now - RERUN_PERIOD).timestamp().max(EARLIEST_RUN);
    let starts = oldest / WINDOW_SECONDS..=now.timestamp() / WINDOW_SECONDS;
    let mut windows: Vec<_> =
        starts.map(|n| n * WINDOW_SECONDS..(n + 1) * WINDOW_SECONDS).collect();
    while let Some(window) = windows.pop() {
        let can_split = window.end - window.start > 1;
        // Both ends of GitHub's range are inclusive.
        let query = format!(
            "{path}?per_page=100&created={}..{}",
            stamp(window.start),
            stamp(window.end - 1)
        );
        if !read_window(worker, repository, worker.github.url(&repository.name, &query), can_split)
            .await?
        {
            let middle = window.start.midpoint(window.end);
            let halves = [window.start..middle, middle..window.end];
            windows.extend(
                halves
                    .into_iter()
                    .filter(|half| half.end > oldest && half.start <= now.timestamp()),
            );
        }
    }
    Ok(())
}

/// Returns false for a window that has too many runs to list.
async fn read_window(
    worker: &Worker,
    repository: &Repository,
    first_url: String,
    can_split: bool,
) -> Result<bool> {
    let is_over_cap = |page: &SeenPage| can_split && page.total >= Some(RESULT_CAP);
    let mut visited = Vec::new();
    let mut next = Some(first_url);
    while let Some(url) = next.filter(|url| !visited.contains(url)) {
        let mut seen = http_pages::get(&mut worker.store.db().await?, &url).await?;
        if !is_over_cap(&seen)
            && let Some(page) = worker.github.page(&url, seen.etag.as_deref()).await?
        {
            let mut transaction = worker.store.begin().await?;
            for (run, commit) in page.rows::<wire::Run>()?.into_iter().map(wire::Run::into_model) {
                workflow_runs::save(&mut transaction, repository.id, &run).await?;
                let is_on_default = run.event == "push"
                    && !run.from_fork
                    && repository.default_branch.as_ref() == Some(&run.head_branch);
                match commit {
                    Some(commit) if is_on_default => {
                        commits::save_one(
                            &mut transaction,
                            repository.id,
                            &run.head_branch,
                            &commit,
                        )
                        .await?
                    }
                    Some(commit) => {
                        pull_requests::save_commit(&mut transaction, repository.id, &commit).await?
                    }
                    None => {}
                }
            }
            seen = SeenPage {
                total: page.total(),
                etag: page.etag,
                next_url: page.next_url,
                rows: None,
            };
            http_pages::save(&mut transaction, &url, &seen).await?;
            transaction.commit().await?;
        }
        if is_over_cap(&seen) {
            return Ok(false);
        }
        // A 304 for one page says nothing about the next.
        next = seen.next_url;
        visited.push(url);
    }
    Ok(true)
}

fn stamp(seconds: i64) -> impl std::fmt::Display {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default().format("%Y-%m-%dT%H:%M:%SZ")
}

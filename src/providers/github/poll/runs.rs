//! Lists a repository's workflow runs.
//!
//! GitHub cannot list runs by when they changed, and a re-run keeps its old place in the list. So
//! each poll goes over all the time in which a re-run is possible, in windows with fixed edges,
//! whose pages mostly answer 304.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};

use crate::{
    clients::github::{Page, wire},
    config::Source,
    model::{Repository, Time, workflow_stem},
    providers::github::{context::Context, lists},
    recognize::glob,
    store::ci::{
        commit_messages, commits,
        http_pages::{self, SeenPage},
        pipelines,
    },
};

const RERUN_PERIOD: TimeDelta = TimeDelta::days(30);
const WINDOW_SECONDS: i64 = 8 * 24 * 60 * 60;
/// A filtered list gives out no more rows than this, whatever its total.
const RESULT_CAP: i64 = 1000;
/// GitHub Actions is no older.
const EARLIEST_RUN: i64 = 1_538_352_000;

pub async fn run(
    context: &Context,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    let Some(patterns) = &source.workflows else {
        return read_list(context, repository, "/actions/runs", since).await;
    };
    if patterns.is_empty() {
        return Ok(());
    }
    // Asked by its file name, GitHub can answer with a workflow that was deleted long ago.
    let url = context.github.url(&repository.name, "/actions/workflows?per_page=100");
    for workflow in lists::remembered::<wire::Workflow>(context, url).await? {
        let is_deleted = workflow.state.as_deref() == Some("deleted");
        if !is_deleted && glob::matches_any(patterns, workflow_stem(&workflow.path)) {
            let path = format!("/actions/workflows/{}/runs", workflow.id);
            read_list(context, repository, &path, since).await?;
        }
    }
    Ok(())
}

async fn read_list(
    context: &Context,
    repository: &Repository,
    path: &str,
    since: Time,
) -> Result<()> {
    let now = Utc::now();
    let oldest = since.min(now - RERUN_PERIOD).timestamp().max(EARLIEST_RUN);
    let numbers = oldest / WINDOW_SECONDS..=now.timestamp() / WINDOW_SECONDS;
    let mut windows: Vec<_> =
        numbers.map(|number| number * WINDOW_SECONDS..(number + 1) * WINDOW_SECONDS).collect();
    while let Some(window) = windows.pop() {
        // Both ends of GitHub's range are inclusive.
        let created = format!("{}..{}", stamp(window.start), stamp(window.end - 1));
        let query = format!("{path}?per_page=100&created={created}");
        let url = context.github.url(&repository.name, &query);
        let can_split = window.end - window.start > 1;
        if read_window(context, repository, url, can_split).await? == Listed::TooManyRuns {
            let middle = window.start.midpoint(window.end);
            for half in [window.start..middle, middle..window.end] {
                if half.end > oldest && half.start <= now.timestamp() {
                    windows.push(half);
                }
            }
        }
    }
    Ok(())
}

#[derive(PartialEq, Eq)]
enum Listed {
    Whole,
    TooManyRuns,
}

async fn read_window(
    context: &Context,
    repository: &Repository,
    first_url: String,
    can_split: bool,
) -> Result<Listed> {
    let is_over_cap = |page: &SeenPage| can_split && page.total >= Some(RESULT_CAP);
    let mut visited = Vec::new();
    let mut next = Some(first_url);
    while let Some(url) = next.filter(|url| !visited.contains(url)) {
        let mut seen = lists::last_seen(context, &url).await?;
        if !is_over_cap(&seen)
            && let Some(page) = context.github.page(&url, seen.etag.as_deref()).await?
        {
            seen = save_page(context, repository, &url, page).await?;
        }
        if is_over_cap(&seen) {
            return Ok(Listed::TooManyRuns);
        }
        // A 304 for one page says nothing about the next.
        next = seen.next_url;
        visited.push(url);
    }
    Ok(Listed::Whole)
}

async fn save_page(
    context: &Context,
    repository: &Repository,
    url: &str,
    page: Page,
) -> Result<SeenPage> {
    let mut transaction = context.store.begin().await?;
    for run in page.rows::<wire::Run>()? {
        let (pipeline, commit) = run.into_model();
        pipelines::save(&mut transaction, repository.id, &pipeline).await?;
        let Some(commit) = commit else { continue };
        let branch = &pipeline.head_branch;
        let is_on_default_branch = pipeline.event == "push"
            && !pipeline.from_fork
            && repository.default_branch.as_ref() == Some(branch);
        if is_on_default_branch {
            commits::save_one(&mut transaction, repository.id, branch, &commit).await?;
        } else {
            commit_messages::save(&mut transaction, repository.id, &commit).await?;
        }
    }
    let seen =
        SeenPage { total: page.total(), etag: page.etag, next_url: page.next_url, rows: None };
    http_pages::save(&mut transaction, url, &seen).await?;
    transaction.commit().await?;
    Ok(seen)
}

fn stamp(seconds: i64) -> impl std::fmt::Display {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default().format("%Y-%m-%dT%H:%M:%SZ")
}

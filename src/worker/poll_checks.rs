//! Finds the commits whose checks are worth asking for: heads of pull requests, and the commits of
//! tracked branches. GitHub has no list of a repository's checks.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::Worker;
use crate::{
    clients::github::{self, wire},
    config::Source,
    model::{Commit, Repository, Time, WorkflowRun},
    store::{ci::workflow_runs, pulls::pull_requests},
};

/// A commit's checks are asked for at each poll until it has been quiet for this long.
const SETTLED_AFTER: TimeDelta = TimeDelta::days(3);

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    let mut branches = BTreeSet::from_iter(
        workflow_runs::branches(&mut worker.store.db().await?, repository.id).await?,
    );
    branches.extend(repository.default_branch.iter().chain(source.named_branches()).cloned());
    branches.retain(|branch| source.tracks(branch, repository.default_branch.as_deref()));
    for branch in &branches {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("sha", branch.as_str()),
                ("since", &since.format("%FT%TZ").to_string()),
                ("per_page", "100"),
            ])
            .finish();
        let commits = match worker
            .changed::<wire::BranchCommit>(
                worker.github.url(&repository.name, &format!("/commits?{query}")),
            )
            .await
        {
            // As for an empty repository.
            Err(error) if matches!(error.downcast_ref(), Some(github::Error::Refused(_))) => {
                continue;
            }
            commits => commits?,
        };
        let mut transaction = worker.store.begin().await?;
        commits.mark_seen(&mut transaction).await?;
        for commit in commits.rows.into_iter().map(Commit::from) {
            let at = commit.committed_at.unwrap_or(since);
            let run = WorkflowRun {
                event: "push".into(),
                title: commit.subject().into(),
                committed_at: commit.committed_at,
                ..checks_on(worker, repository, branch, &commit.sha, None, at)
            };
            workflow_runs::save(&mut transaction, repository.id, &run).await?;
            crate::store::ci::commits::save_one(&mut transaction, repository.id, branch, &commit)
                .await?;
        }
        transaction.commit().await?;
    }

    let mut transaction = worker.store.begin().await?;
    for head in pull_requests::unchecked_heads(&mut transaction, repository.id, since).await? {
        let run = WorkflowRun {
            event: "pull_request".into(),
            title: head.title,
            ..checks_on(
                worker,
                repository,
                &head.branch,
                &head.sha,
                Some(head.number),
                head.updated_at,
            )
        };
        workflow_runs::save(&mut transaction, repository.id, &run).await?;
    }
    workflow_runs::reopen_checks(&mut transaction, repository.id, Utc::now() - SETTLED_AFTER)
        .await?;
    Ok(transaction.commit().await?)
}

fn checks_on(
    worker: &Worker,
    repository: &Repository,
    branch: &str,
    sha: &str,
    pull_number: Option<i32>,
    at: Time,
) -> WorkflowRun {
    // A commit's checks ran once, so on several branches it has one row: the first branch's.
    let name = format!("{} {sha} {pull_number:?}", repository.id);
    let hash = blake3::hash(name.as_bytes())
        .as_bytes()
        .first_chunk()
        .map_or(0, |bytes| i64::from_be_bytes(*bytes));
    WorkflowRun {
        id: hash | i64::MIN,
        workflow_name: "checks".into(),
        workflow_path: "checks".into(),
        head_branch: branch.into(),
        head_sha: sha.into(),
        pull_number,
        attempt: 1,
        finished: true,
        url: Some(format!(
            "{}/{}/commit/{sha}/checks",
            worker.config.github_web_url(),
            repository.name
        )),
        created_at: at,
        started_at: at,
        updated_at: at,
        ..WorkflowRun::default()
    }
}

//! Finds the commits whose checks are worth asking for: heads of pull requests, and the commits of
//! tracked branches. GitHub has no list of a repository's checks.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    clients::github::{self, wire},
    config::Source,
    model::{Commit, Pipeline, ProviderName, Repository, Time},
    providers::github::{context::Context, lists},
    store::{
        ci::{commits, pipelines},
        pulls::pull_requests,
    },
};

pub async fn run(
    context: &Context,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    for branch in tracked_branches(context, source, repository).await? {
        add_commits(context, repository, &branch, since).await?;
    }
    let mut transaction = context.store.begin().await?;
    for head in pull_requests::unchecked_heads(&mut transaction, repository.id, since).await? {
        let checks = Pipeline {
            event: "pull_request".into(),
            title: head.title,
            head_branch: head.branch,
            ..checks_on(context, repository, &head.sha, Some(head.number), head.updated_at)
        };
        pipelines::save(&mut transaction, repository.id, &checks).await?;
    }
    Ok(transaction.commit().await?)
}

async fn tracked_branches(
    context: &Context,
    source: &Source,
    repository: &Repository,
) -> Result<BTreeSet<String>> {
    let mut db = context.store.db().await?;
    let active = pipelines::branches(&mut db, repository.id).await?;
    let mut branches = BTreeSet::from_iter(active);
    branches.extend(repository.default_branch.clone());
    branches.extend(source.named_branches().cloned());
    branches.retain(|branch| source.tracks(branch, repository.default_branch.as_deref()));
    Ok(branches)
}

async fn add_commits(
    context: &Context,
    repository: &Repository,
    branch: &str,
    since: Time,
) -> Result<()> {
    let query = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("sha", branch)
        .append_pair("since", &since.format("%FT%TZ").to_string())
        .append_pair("per_page", "100")
        .finish();
    let url = context.github.url(&repository.name, &format!("/commits?{query}"));
    let listed = match lists::changed::<wire::BranchCommit>(context, url).await {
        // As for an empty repository.
        Err(error) if matches!(error.downcast_ref(), Some(github::Error::Refused(_))) => {
            return Ok(());
        }
        listed => listed?,
    };
    let mut transaction = context.store.begin().await?;
    listed.mark_seen(&mut transaction).await?;
    for commit in listed.rows.into_iter().map(Commit::from) {
        let at = commit.committed_at.unwrap_or(since);
        let checks = Pipeline {
            event: "push".into(),
            title: commit.subject().into(),
            head_branch: branch.into(),
            committed_at: commit.committed_at,
            ..checks_on(context, repository, &commit.sha, None, at)
        };
        pipelines::save(&mut transaction, repository.id, &checks).await?;
        commits::save_one(&mut transaction, repository.id, branch, &commit).await?;
    }
    Ok(transaction.commit().await?)
}

fn checks_on(
    context: &Context,
    repository: &Repository,
    sha: &str,
    pull_number: Option<i32>,
    at: Time,
) -> Pipeline {
    // GitHub has no id for them. The branch is no part of this one: a commit's checks ran once, so
    // on several branches they are one pipeline, the first branch's. Migration 10 spells it alike.
    let provider_id = match pull_number {
        Some(number) => format!("{}/{sha}#{number}", repository.id),
        None => format!("{}/{sha}", repository.id),
    };
    let web_url = context.config.github_web_url();
    Pipeline {
        provider: ProviderName::GitHub,
        provider_id,
        is_checks: true,
        workflow_name: "checks".into(),
        workflow_path: "checks".into(),
        head_sha: sha.into(),
        pull_number,
        attempt: 1,
        finished: true,
        url: Some(format!("{web_url}/{}/commit/{sha}/checks", repository.name)),
        created_at: at,
        started_at: at,
        updated_at: at,
        ..Pipeline::default()
    }
}

//! Fetches single pull requests, which may be older than any that polling has seen.

use anyhow::Result;

use super::saving;
use crate::{
    clients::github::{self, or_none, wire},
    config::Source,
    model::{Pull, RepoName, Repository, RepositoryId},
    providers::github::context::Context,
    store::{
        ci::repositories,
        pulls::{changes, pull_requests},
    },
};

/// One that does not exist stays a bare reference.
pub async fn fetch(context: &Context, source: &Source, repo: &str, number: i32) -> Result<()> {
    if repo.parse::<RepoName>().is_err() {
        return Ok(());
    }
    let mut db = context.store.db().await?;
    if changes::find(&mut db, repo, number).await?.is_some() {
        return Ok(());
    }
    drop(db);
    let Some(pull) = by_number(context, repo, number).await? else { return Ok(()) };
    let mut transaction = context.store.begin().await?;
    let id = repositories::find_or_create(&mut transaction, repo).await?;
    let repository = repositories::get(&mut transaction, id).await?;
    if let Some(labels) = context.config.state_labels(repo)? {
        pull_requests::save_state_labels(&mut transaction, id, &labels).await?;
    }
    saving::save(context, &mut transaction, source, &repository, &pull).await?;
    Ok(transaction.commit().await?)
}

/// Fetches the pull request that brought a commit, such as the one that added a skip.
pub async fn fetch_of_commit(
    context: &Context,
    source: &Source,
    repository: RepositoryId,
    sha: &str,
) -> Result<()> {
    let repository = context.repository(repository).await?;
    let mut pull = first_merged_with(context, &repository, sha).await?;
    if pull.is_none() {
        // GitHub does not list a pull request that a bot has landed; the commit's message does.
        pull = named_by(context, &repository, sha).await?;
    }
    let Some(pull) = pull else { return Ok(()) };
    let mut transaction = context.store.begin().await?;
    saving::save(context, &mut transaction, source, &repository, &pull).await?;
    pull_requests::link_commit(&mut transaction, repository.id, sha, pull.number).await?;
    Ok(transaction.commit().await?)
}

async fn first_merged_with(
    context: &Context,
    repository: &Repository,
    sha: &str,
) -> Result<Option<Pull>> {
    let url = context.github.url(&repository.name, &format!("/commits/{sha}/pulls?per_page=100"));
    let listed = match context.github.all::<wire::Pull>(&url).await {
        // A picked commit may be in someone's own fork, which GitHub answers with 422.
        Err(github::Error::Missing { .. } | github::Error::Refused(_)) => return Ok(None),
        listed => listed?,
    };
    let own = listed.into_iter().filter(|pull| pull.is_of(&repository.name)).map(Pull::from);
    Ok(own.filter(|pull| pull.merged_at.is_some()).min_by_key(|pull| pull.merged_at))
}

async fn named_by(context: &Context, repository: &Repository, sha: &str) -> Result<Option<Pull>> {
    let mut db = context.store.db().await?;
    let Some(number) = pull_requests::named_by_commit(&mut db, repository.id, sha).await? else {
        return Ok(None);
    };
    drop(db);
    by_number(context, &repository.name, number).await
}

async fn by_number(context: &Context, repo: &str, number: i32) -> Result<Option<Pull>> {
    let url = context.github.url(repo, &format!("/pulls/{number}"));
    match context.github.get::<wire::Pull>(&url).await {
        // A pull request's text can name any repository.
        Err(github::Error::NoCredentials(_)) if context.config.source(repo).is_none() => Ok(None),
        answer => Ok(or_none(answer)?.map(Pull::from)),
    }
}

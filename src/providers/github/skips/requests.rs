//! Opens the draft pull requests that people have asked for. Each step can be taken twice.

use anyhow::{Context as _, Result};

use crate::{
    clients::github::{Error, wire},
    config::Source,
    model::{Repository, RepositoryId},
    providers::github::{
        context::Context,
        mirror::{self, run_git},
    },
    store::{
        operations::prompts,
        skips::requests::{self, Waiting},
    },
};

pub async fn open_waiting(
    context: &Context,
    source: &Source,
    repository: RepositoryId,
) -> Result<()> {
    let repository = &context.repository(repository).await?;
    let waiting = requests::waiting(&mut context.store.db().await?, repository.id).await?;
    for request in waiting {
        let outcome = match open(context, source, repository, &request).await {
            Ok(number) => Ok(number),
            Err(error) if error.downcast_ref().is_some_and(Error::may_pass) => return Err(error),
            Err(error) => Err(format!("{error:#}")),
        };
        let mut transaction = context.store.begin().await?;
        requests::finish(&mut transaction, request.id, &outcome).await?;
        prompts::add(&mut transaction, &source.key()).await?;
        transaction.commit().await?;
    }
    Ok(())
}

async fn open(
    context: &Context,
    source: &Source,
    repository: &Repository,
    request: &Waiting,
) -> Result<i32> {
    anyhow::ensure!(source.write, "the worker's settings lack `write = true` for {}", source.repo);
    let branch = format!("gfxtriage/skips-{}-{}", request.id, request.key);
    push(context, source, repository, request.clone(), branch.clone()).await?;

    let github = &context.github;
    let list = github.url(&repository.name, "/pulls");
    let owner = repository.name.split('/').next().unwrap_or_default();
    // An earlier try may have been cut off after GitHub had made it.
    let made: Vec<wire::Numbered> =
        github.get(&format!("{list}?state=all&head={owner}:{branch}")).await?;
    if let Some(pull) = made.first() {
        return Ok(pull.number);
    }
    let draft = wire::NewPull {
        title: &request.title,
        body: &request.body,
        head: &branch,
        base: &request.base_branch,
        draft: true,
    };
    Ok(github.open_pull(&list, &draft).await?.number)
}

async fn push(
    context: &Context,
    source: &Source,
    repository: &Repository,
    request: Waiting,
    branch: String,
) -> Result<()> {
    let mirror =
        mirror::open(context, source, repository).await?.context("the repository is not cloned")?;
    run_git(move || {
        let mirror::Mirror { repo, url } = &mirror;
        if repo.remote_branches(url)?.iter().any(|(name, _)| *name == branch) {
            return Ok(());
        }
        repo.fetch(url, &request.base_branch)?;
        let commit = repo
            .commit_patch(&request.base_branch, &request.patch, &request.title)
            .with_context(|| {
                format!(
                    "the patch no longer fits {}; ask again after the next sync",
                    request.base_branch
                )
            })?;
        repo.push_new_branch(url, &commit, &branch)
            .context("cannot push the branch; give the token write access to Contents")
    })
    .await
}

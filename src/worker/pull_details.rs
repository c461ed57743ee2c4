//! Finds the tickets and ports in a pull request's commits and comments, and the pull request of a commit.

use anyhow::{Context, Result};

use super::{Worker, poll_pulls};
use crate::{
    clients::github::{or_none, wire},
    config::Source,
    model::{MentionOrigin, Pull, RepositoryId},
    recognize::{
        TicketScope,
        ports::{self, Home},
    },
    store::{
        ci::repositories,
        pulls::{changes, pull_requests},
    },
};

/// One with more is a merge of branches.
const MAX_COMMITS_OF_A_PORT: usize = 5;

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    number: i32,
) -> Result<()> {
    let repository = repositories::get(&mut worker.store.db().await?, repository).await?;
    let url = |path: String| worker.github.url(&repository.name, &format!("{path}?per_page=100"));
    let commits = or_none(
        worker.github.all::<wire::PullCommit>(&url(format!("/pulls/{number}/commits"))).await,
    )?;
    let comments = or_none(
        worker.github.all::<wire::Comment>(&url(format!("/issues/{number}/comments"))).await,
    )?;

    let origins = [MentionOrigin::PullCommit, MentionOrigin::PullComment];
    let texts = (commits.iter().flatten().map(|commit| (commit.message(), origins[0])))
        .chain(comments.iter().flatten().map(|comment| (comment.human_text(), origins[1])));
    let scope = TicketScope::of(&repository);
    let mentions: Vec<_> = texts
        .flat_map(|(text, origin)| worker.config.tickets.mentions(text, scope, origin))
        .collect();
    let mut transaction = worker.store.begin().await?;
    pull_requests::save_mentions(&mut transaction, repository.id, number, &origins, &mentions)
        .await?;
    let id = changes::find(&mut transaction, &repository.name, number)
        .await?
        .context("the pull request is not stored")?;
    let home = Home {
        repository: &repository.name,
        upstream: worker.config.upstream_of(&repository),
        number: Some(number),
    };
    let own_commits = commits
        .as_deref()
        .filter(|commits| commits.len() <= MAX_COMMITS_OF_A_PORT)
        .unwrap_or_default();
    let picked = own_commits.iter().flat_map(|commit| ports::of_commit(commit.message(), home));
    let reported = comments
        .iter()
        .flatten()
        .flat_map(|comment| ports::of_comment(comment.body.as_deref().unwrap_or_default(), home));
    super::ports::save(
        &mut transaction,
        source,
        &repository,
        id,
        false,
        &picked.chain(reported).collect::<Vec<_>>(),
    )
    .await?;
    changes::save_commits(
        &mut transaction,
        id,
        &own_commits.iter().filter_map(|commit| commit.sha.clone()).collect::<Vec<_>>(),
    )
    .await?;
    transaction.commit().await?;
    super::landing::find(worker, &repository, id).await
}

/// A skip's commit is mostly older than any pull request that polling has seen.
pub async fn of_commit(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    sha: &str,
) -> Result<()> {
    let repository = repositories::get(&mut worker.store.db().await?, repository).await?;
    let url = |path: String| worker.github.url(&repository.name, &path);
    let listed = match or_none(
        worker.github.all::<wire::Pull>(&url(format!("/commits/{sha}/pulls?per_page=100"))).await,
    ) {
        // A picked commit may be in someone's own fork, which GitHub answers with 422.
        Err(crate::clients::github::Error::Refused(_)) => None,
        listed => listed?,
    };
    let own =
        listed.into_iter().flatten().filter(|pull| pull.is_of(&repository.name)).map(Pull::from);
    let merged = own.filter(|pull| pull.merged_at.is_some()).min_by_key(|pull| pull.merged_at);
    // GitHub does not list a pull request that a bot has landed; the commit's message does.
    let named =
        pull_requests::named_by_commit(&mut worker.store.db().await?, repository.id, sha).await?;
    let pull = match (merged, named) {
        (None, Some(number)) => {
            or_none(worker.github.get::<wire::Pull>(&url(format!("/pulls/{number}"))).await)?
                .map(Pull::from)
        }
        (merged, _) => merged,
    };
    let Some(pull) = pull else { return Ok(()) };
    let mut transaction = worker.store.begin().await?;
    poll_pulls::save(worker, &mut transaction, source, &repository, &pull).await?;
    pull_requests::link_commit(&mut transaction, repository.id, sha, pull.number).await?;
    Ok(transaction.commit().await?)
}

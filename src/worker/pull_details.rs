//! Finds the tickets in a pull request's commits and comments, and the pull request of a commit.

use anyhow::Result;

use super::{Worker, poll_pulls};
use crate::{
    clients::github::{or_none, wire},
    config::Source,
    model::{MentionOrigin, Pull, RepositoryId},
    recognize::TicketScope,
    store::{pulls, repositories},
};

pub async fn run(worker: &Worker, repository: RepositoryId, number: i32) -> Result<()> {
    let repository = repositories::get(&mut *worker.store.db().await?, repository).await?;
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
    pulls::save_mentions(&mut transaction, repository.id, number, &origins, &mentions).await?;
    Ok(transaction.commit().await?)
}

/// A skip's commit is mostly older than any pull request that polling has seen.
pub async fn of_commit(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    sha: &str,
) -> Result<()> {
    let repository = repositories::get(&mut *worker.store.db().await?, repository).await?;
    let url = |path: String| worker.github.url(&repository.name, &path);
    let listed = or_none(
        worker.github.all::<wire::Pull>(&url(format!("/commits/{sha}/pulls?per_page=100"))).await,
    )?;
    let own =
        listed.into_iter().flatten().filter(|pull| pull.is_of(&repository.name)).map(Pull::from);
    let merged = own.filter(|pull| pull.merged_at.is_some()).min_by_key(|pull| pull.merged_at);
    // GitHub does not list a pull request that a bot has landed; the commit's message does.
    let named = pulls::named_by_commit(&mut *worker.store.db().await?, repository.id, sha).await?;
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
    pulls::link_commit(&mut transaction, repository.id, sha, pull.number).await?;
    Ok(transaction.commit().await?)
}

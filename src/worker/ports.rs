//! Stores what a pull request names as its original, and fetches originals that polling has not seen.

use anyhow::Result;

use super::{Worker, poll_pulls, task::Task};
use crate::{
    clients::github::{or_none, wire},
    config::Source,
    model::{PortRef, PullId, RepoName, Repository},
    store::{Db, ci::repositories, pulls::changes},
};

pub async fn save(
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    pull: PullId,
    is_own_text: bool,
    references: &[PortRef],
) -> Result<()> {
    changes::save_references(db, pull, is_own_text, references).await?;
    let names_a_pull = references.iter().any(|reference| matches!(reference, PortRef::Pull { .. }));
    for reference in references {
        match reference {
            PortRef::Pull { repo, number } if changes::find(db, repo, *number).await?.is_none() => {
                Task::Pull { repo: repo.clone(), number: *number }.enqueue(db, source).await?;
            }
            PortRef::Commit { sha } if !names_a_pull => {
                Task::PullsOfCommit { repository: repository.id, sha: sha.clone() }
                    .enqueue(db, source)
                    .await?
            }
            _ => {}
        }
    }
    Ok(())
}

/// One that does not exist stays a bare reference.
pub async fn fetch(worker: &Worker, source: &Source, repo: &str, number: i32) -> Result<()> {
    if repo.parse::<RepoName>().is_err()
        || changes::find(&mut worker.store.db().await?, repo, number).await?.is_some()
    {
        return Ok(());
    }
    let Some(pull) = or_none(
        worker
            .github
            .get::<wire::Pull>(&worker.github.url(repo, &format!("/pulls/{number}")))
            .await,
    )?
    else {
        return Ok(());
    };
    let mut transaction = worker.store.begin().await?;
    let id = repositories::find_or_create(&mut transaction, repo).await?;
    let repository = repositories::get(&mut transaction, id).await?;
    poll_pulls::save(worker, &mut transaction, source, &repository, &pull.into()).await?;
    Ok(transaction.commit().await?)
}

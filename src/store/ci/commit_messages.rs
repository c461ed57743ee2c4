//! What a commit's message says: its subject, the pull request that it lands, and what it reverts.

use super::repositories;
use crate::{
    model::{Commit, RepositoryId},
    recognize,
    store::{Db, Result},
};

pub async fn save(db: &mut Db, repository: RepositoryId, commit: &Commit) -> Result<()> {
    let named = recognize::pulls::of_commit(&commit.message);
    // Few commits are reverts, and the others need not wait for the repository's name.
    let may_revert = commit.message.contains("evert");
    let (reverts_sha, reverts_number) = if may_revert {
        let home = repositories::get(db, repository).await?;
        recognize::pulls::reverted(&commit.message, &home.name)
    } else {
        (None, None)
    };
    sqlx::query!(
        "INSERT INTO git_commit (
            repository_id, sha, subject, named_repository, named_number, reverts_sha, reverts_number)
        VALUES ($1, $2, $3, $4, $5, $6, $7)
        ON CONFLICT (repository_id, sha) DO UPDATE
        SET subject = $3, named_repository = $4, named_number = $5,
            reverts_sha = $6, reverts_number = $7
        WHERE coalesce(git_commit.subject, '') = ''",
        repository.0,
        commit.sha,
        commit.subject(),
        named.as_ref().and_then(|pull| pull.repository.as_deref()),
        named.as_ref().map(|pull| pull.number),
        reverts_sha,
        reverts_number,
    )
    .execute(db)
    .await
    .map(drop)
}

//! Which pull requests have been read for skips, and which skips they take out.

use sqlx::types::Json;

use crate::{
    model::{RepositoryId, SkipEntry},
    store::{Db, Result},
};

#[derive(Clone)]
pub struct UnreadPull {
    pub number: i32,
    pub base_branch: String,
    pub head_sha: String,
}

/// Open pull requests of the last 30 days whose head has not been read for skips, newest first.
pub async fn unread_pulls(db: &mut Db, repository: RepositoryId) -> Result<Vec<UnreadPull>> {
    sqlx::query_as!(
        UnreadPull,
        "SELECT number, base_branch, head_sha FROM pull
         WHERE repository_id = $1 AND open AND skips_read_sha IS DISTINCT FROM head_sha
           AND updated_at > now() - interval '30 days'
         ORDER BY updated_at DESC",
        repository.0
    )
    .fetch_all(db)
    .await
}

/// Notes which skips the pull request takes out. Its own earlier entries are withdrawn in the
/// projects that are not `still_in`.
pub async fn mark_pull_read(
    db: &mut Db,
    repository: RepositoryId,
    pull: &UnreadPull,
    removes: &[(String, SkipEntry)],
    still_in: &[&str],
) -> Result<()> {
    sqlx::query!(
        "WITH cleared AS (
             DELETE FROM skip_pull_removal WHERE repository_id = $1 AND number = $2
         ), withdrawn AS (
             UPDATE skip SET removed_at = now() WHERE id IN (
                 SELECT s.id FROM current_skip s JOIN project ON project.id = s.project_id
                 WHERE (repository_id, pull_number) = ($1, $2)
                   AND (project.name <> ALL ($4) OR branch <> $5))
         ), to_be_judged AS (
             UPDATE lane SET is_judged = false WHERE (repository_id, pull_number) = ($1, $2)
         )
         UPDATE pull SET skips_read_sha = $3 WHERE repository_id = $1 AND number = $2",
        repository.0,
        pull.number,
        pull.head_sha,
        still_in as &[&str],
        pull.base_branch,
    )
    .execute(&mut *db)
    .await?;
    for (path, entry) in removes {
        sqlx::query!(
            "INSERT INTO skip_pull_removal SELECT $1, $2, id FROM known_skip
             WHERE (repository_id, branch, path, pattern, mechanism, state) = ($1, $3, $4, $5, $8, 'active')
                 AND id NOT IN (SELECT skip_id FROM skip_pull_removal WHERE (repository_id, number) = ($1, $2))
             ORDER BY scope <> $6, abs(line - $7) LIMIT 1 ON CONFLICT DO NOTHING",
            repository.0,
            pull.number,
            pull.base_branch,
            path,
            entry.pattern,
            Json(&entry.scope) as _,
            entry.line,
            entry.mechanism,
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

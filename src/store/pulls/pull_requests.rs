//! Pull requests, the tickets that they mention, and the commits that they brought.

use crate::{
    model::{Mention, MentionOrigin, Pipeline, Pull, PullId, RepositoryId, StateLabels, Time},
    store::{Db, Result},
};

/// `None` unless the pull request is new or has changed.
pub async fn save(
    db: &mut Db,
    repository: RepositoryId,
    project: &str,
    pull: &Pull,
) -> Result<Option<PullId>> {
    let written = sqlx::query_scalar!(
        r#"INSERT INTO pull AS known (
            repository_id, number, title, body, author, open, labels, base_branch, head_branch,
            head_sha, merge_sha, created_at, updated_at, merged_at, closed_at, project)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
        ON CONFLICT (repository_id, number) DO UPDATE
        SET title = $3, body = $4, open = $6, labels = $7, base_branch = $8, head_sha = $10,
            merge_sha = $11, updated_at = $13, merged_at = $14, closed_at = $15, project = $16,
            matched_test_id =
                CASE WHEN (known.title, known.body) = ($3, $4) THEN known.matched_test_id END
        WHERE excluded.updated_at > known.updated_at
        RETURNING id AS "id: PullId""#,
        repository.0,
        pull.number,
        pull.title,
        pull.body,
        pull.author,
        pull.open,
        &pull.labels,
        pull.base_branch,
        pull.head_branch,
        pull.head_sha,
        pull.merge_sha,
        pull.created_at,
        pull.updated_at,
        pull.merged_at,
        pull.closed_at,
        project,
    );
    let id = written.fetch_optional(&mut *db).await?;
    if let Some(sha) = pull.merge_sha.as_ref().filter(|_| id.is_some()) {
        link_commit(db, repository, sha, pull.number).await?;
    }
    Ok(id)
}

/// They tell the state of all of the repository's pull requests, also of those that are stored.
pub async fn save_state_labels(
    db: &mut Db,
    repository: RepositoryId,
    labels: &StateLabels,
) -> Result<()> {
    sqlx::query!(
        "UPDATE repository SET landed_labels = $2, reverted_labels = $3
        WHERE id = $1 AND (landed_labels <> $2 OR reverted_labels <> $3)",
        repository.0,
        &labels.landed,
        &labels.reverted,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Replaces what the pull request mentions in these places.
pub async fn save_mentions(
    db: &mut Db,
    repository: RepositoryId,
    number: i32,
    origins: &[MentionOrigin],
    mentions: &[Mention],
) -> Result<()> {
    sqlx::query!(
        "DELETE FROM pull_mention WHERE repository_id = $1 AND number = $2 AND origin = ANY ($3)",
        repository.0,
        number,
        origins as &[MentionOrigin],
    )
    .execute(&mut *db)
    .await?;
    let keys: Vec<&str> = mentions.iter().map(|mention| mention.key.as_str()).collect();
    let found_in: Vec<MentionOrigin> = mentions.iter().map(|mention| mention.origin).collect();
    sqlx::query!(
        "INSERT INTO pull_mention (repository_id, number, key, origin)
         SELECT $1, $2, * FROM unnest($3::text[], $4::text[]) ON CONFLICT DO NOTHING",
        repository.0,
        number,
        &keys as &[&str],
        &found_in as &[MentionOrigin],
    )
    .execute(db)
    .await
    .map(drop)
}

/// The number and base branch of the pull request that a pipeline tested: the one that the
/// pipeline names, else the one with that head commit, else the one on that branch at the time.
pub async fn of_head(
    db: &mut Db,
    repository: RepositoryId,
    pipeline: &Pipeline,
) -> Result<Option<(i32, String)>> {
    let row = sqlx::query!(
        "SELECT number, base_branch FROM pull
         WHERE repository_id = $1 AND CASE
             WHEN $2::integer IS NOT NULL THEN number = $2
             ELSE head_sha = $3 OR (
                 head_branch = $4 AND head_branch NOT IN ('main', 'master', 'patch-1')
                 AND $5 BETWEEN created_at AND updated_at)
         END
         ORDER BY head_sha = $3 DESC, number DESC LIMIT 1",
        repository.0,
        pipeline.pull_number,
        pipeline.head_sha,
        pipeline.head_branch,
        pipeline.created_at,
    );
    Ok(row.fetch_optional(db).await?.map(|row| (row.number, row.base_branch)))
}

/// The branch that a pull request is for; for one that is not stored, the default branch.
pub async fn base_branch(
    db: &mut Db,
    repository: RepositoryId,
    number: i32,
) -> Result<Option<String>> {
    sqlx::query_scalar!(
        "SELECT coalesce(
             (SELECT base_branch FROM pull WHERE repository_id = $1 AND number = $2),
             default_branch)
         FROM repository WHERE id = $1",
        repository.0,
        number
    )
    .fetch_one(db)
    .await
}

pub struct Head {
    pub number: i32,
    pub title: String,
    pub branch: String,
    pub sha: String,
    pub updated_at: Time,
}

/// The pull requests changed since then whose head's checks have not been asked for since.
pub async fn unchecked_heads(
    db: &mut Db,
    repository: RepositoryId,
    since: Time,
) -> Result<Vec<Head>> {
    sqlx::query_as!(
        Head,
        "SELECT number, title, head_branch AS branch, head_sha AS sha, updated_at FROM pull
         WHERE repository_id = $1 AND updated_at >= $2 AND head_sha <> '' AND NOT EXISTS (
             SELECT FROM pipeline w
             WHERE w.is_checks
               AND (w.repository_id, w.head_sha, w.pull_number) = ($1, pull.head_sha, pull.number)
               AND w.updated_at >= pull.updated_at)",
        repository.0,
        since
    )
    .fetch_all(db)
    .await
}

/// Of several pull requests that brought a commit, the first is its origin.
pub async fn link_commit(
    db: &mut Db,
    repository: RepositoryId,
    sha: &str,
    number: i32,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO git_commit (repository_id, sha, merged_number) VALUES ($1, $2, $3)
         ON CONFLICT (repository_id, sha) DO UPDATE
         SET merged_number = least(git_commit.merged_number, $3)",
        repository.0,
        sha,
        number,
    )
    .execute(db)
    .await
    .map(drop)
}

/// The number of the repository's own pull request that the commit's message names.
pub async fn named_by_commit(
    db: &mut Db,
    repository: RepositoryId,
    sha: &str,
) -> Result<Option<i32>> {
    let number = sqlx::query_scalar!(
        "SELECT number FROM commit_pull
         WHERE repository_id = $1 AND sha = $2 AND pull_repository_id = $1",
        repository.0,
        sha
    );
    Ok(number.fetch_optional(db).await?.flatten())
}

/// The update times between which all pull requests are known.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub oldest: Time,
    pub newest: Time,
}

pub async fn cursor(db: &mut Db, repository: RepositoryId) -> Result<Option<Cursor>> {
    sqlx::query_as!(
        Cursor,
        "SELECT oldest, newest FROM pull_cursor WHERE repository_id = $1",
        repository.0
    )
    .fetch_optional(db)
    .await
}

pub async fn save_cursor(db: &mut Db, repository: RepositoryId, cursor: Cursor) -> Result<()> {
    sqlx::query!(
        "INSERT INTO pull_cursor AS known VALUES ($1, $2, $3) ON CONFLICT (repository_id) DO UPDATE
         SET oldest = least(known.oldest, excluded.oldest),
             newest = greatest(known.newest, excluded.newest)",
        repository.0,
        cursor.oldest,
        cursor.newest,
    )
    .execute(db)
    .await
    .map(drop)
}

//! Pull requests, the tickets that they mention, and the commits that they brought.

use serde::Serialize;

use super::{Db, Result};
use crate::{
    model::{Commit, Mention, MentionOrigin, Pull, RepositoryId, Time},
    recognize,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PullLink {
    pub repo: String,
    pub number: i32,
    pub title: Option<String>,
    pub url: String,
}

impl PullLink {
    pub(super) fn from_columns(
        repo: Option<String>,
        number: Option<i32>,
        title: Option<String>,
        url: Option<String>,
    ) -> Option<Self> {
        Some(Self { repo: repo?, number: number?, title, url: url? })
    }
}

/// Returns whether the pull request is new or has changed.
pub async fn save(db: &mut Db, repository: RepositoryId, pull: &Pull) -> Result<bool> {
    let written = sqlx::query!(
        "INSERT INTO pull AS known (repository_id, number, title, body, author, open, labels, base_branch,
                                    head_branch, head_sha, merge_sha, created_at, updated_at, merged_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
         ON CONFLICT (repository_id, number) DO UPDATE SET
             title = excluded.title, body = excluded.body, open = excluded.open, labels = excluded.labels,
             base_branch = excluded.base_branch, head_sha = excluded.head_sha, merge_sha = excluded.merge_sha,
             updated_at = excluded.updated_at, merged_at = excluded.merged_at
         WHERE excluded.updated_at > known.updated_at",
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
    );
    let changed = written.execute(&mut *db).await?.rows_affected() > 0;
    if let Some(sha) = pull.merge_sha.as_ref().filter(|_| changed) {
        link_commit(db, repository, sha, pull.number).await?;
    }
    Ok(changed)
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
    sqlx::query!(
        "INSERT INTO pull_mention (repository_id, number, key, origin)
         SELECT $1, $2, * FROM unnest($3::text[], $4::text[]) ON CONFLICT DO NOTHING",
        repository.0,
        number,
        &mentions.iter().map(|mention| mention.key.as_str()).collect::<Vec<_>>() as &[&str],
        &mentions.iter().map(|mention| mention.origin).collect::<Vec<_>>() as &[MentionOrigin],
    )
    .execute(db)
    .await
    .map(drop)
}

/// The number and base branch of the pull request that a workflow run tested: the one that the
/// run names, else the one with that head commit, else the one on that branch at the time.
pub async fn of_head(
    db: &mut Db,
    repository: RepositoryId,
    run: &crate::model::WorkflowRun,
) -> Result<Option<(i32, String)>> {
    let row = sqlx::query!(
        "SELECT number, base_branch FROM pull
         WHERE repository_id = $1 AND CASE WHEN $2::integer IS NOT NULL THEN number = $2
             ELSE head_sha = $3
               OR (head_branch = $4 AND head_branch NOT IN ('main', 'master', 'patch-1') AND $5 BETWEEN created_at AND updated_at) END
         ORDER BY head_sha = $3 DESC, number DESC LIMIT 1",
        repository.0,
        run.pull_number,
        run.head_sha,
        run.head_branch,
        run.created_at,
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
        "SELECT coalesce((SELECT base_branch FROM pull WHERE repository_id = $1 AND number = $2), default_branch)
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
             SELECT FROM workflow_run w
             WHERE w.id < 0 AND (w.repository_id, w.head_sha, w.pull_number) = ($1, pull.head_sha, pull.number)
               AND w.updated_at >= pull.updated_at)",
        repository.0,
        since
    )
    .fetch_all(db)
    .await
}

pub async fn save_commit(db: &mut Db, repository: RepositoryId, commit: &Commit) -> Result<()> {
    let named = recognize::pulls::of_commit(&commit.message);
    sqlx::query!(
        "INSERT INTO git_commit (repository_id, sha, subject, named_repository, named_number) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (repository_id, sha) DO UPDATE
         SET subject = excluded.subject, named_repository = excluded.named_repository, named_number = excluded.named_number
         WHERE coalesce(git_commit.subject, '') = ''",
        repository.0,
        commit.sha,
        commit.subject(),
        named.as_ref().and_then(|pull| pull.repository.as_deref()),
        named.as_ref().map(|pull| pull.number),
    )
    .execute(db)
    .await
    .map(drop)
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
         ON CONFLICT (repository_id, sha) DO UPDATE SET merged_number = least(git_commit.merged_number, $3)",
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
        "SELECT number FROM commit_pull WHERE repository_id = $1 AND sha = $2 AND pull_repository_id = $1",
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
         SET oldest = least(known.oldest, excluded.oldest), newest = greatest(known.newest, excluded.newest)",
        repository.0,
        cursor.oldest,
        cursor.newest,
    )
    .execute(db)
    .await
    .map(drop)
}

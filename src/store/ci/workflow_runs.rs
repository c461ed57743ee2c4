//! GitHub's workflow runs and their jobs.

use crate::{
    model::{RepositoryId, Time, WorkflowRun},
    store::{Db, Result},
};

pub async fn save(db: &mut Db, repository: RepositoryId, run: &WorkflowRun) -> Result<()> {
    // A stale page must not take a run back to an earlier attempt. GitHub stops naming a run's
    // pull request once that is closed.
    sqlx::query!(
        "INSERT INTO workflow_run AS known (id, repository_id, workflow_name, workflow_path, title, event,
             head_branch, head_sha, from_fork, pull_number, attempt, finished, url, committed_at, created_at,
             started_at, updated_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
         ON CONFLICT (id) DO UPDATE SET
             attempt = excluded.attempt, finished = excluded.finished, started_at = excluded.started_at,
             updated_at = excluded.updated_at, pull_number = coalesce(known.pull_number, excluded.pull_number)
         WHERE (excluded.attempt, excluded.finished, excluded.updated_at) > (known.attempt, known.finished, known.updated_at)",
        run.id,
        repository.0,
        run.workflow_name,
        run.workflow_path,
        run.title,
        run.event,
        run.head_branch,
        run.head_sha,
        run.from_fork,
        run.pull_number,
        run.attempt,
        run.finished,
        run.url,
        run.committed_at,
        run.created_at,
        run.started_at,
        run.updated_at,
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn get(db: &mut Db, id: i64) -> Result<WorkflowRun> {
    find(db, Some(id), None, Time::default()).await?.pop().ok_or(sqlx::Error::RowNotFound)
}

/// Finished runs with an attempt that has not been read: those started since `since`, and
/// re-runs of any that was read before.
pub async fn unread(
    db: &mut Db,
    repository: RepositoryId,
    since: Time,
) -> Result<Vec<WorkflowRun>> {
    find(db, None, Some(repository), since).await
}

async fn find(
    db: &mut Db,
    id: Option<i64>,
    unread_of: Option<RepositoryId>,
    since: Time,
) -> Result<Vec<WorkflowRun>> {
    sqlx::query_as!(
        WorkflowRun,
        "SELECT id, workflow_name, workflow_path, title, event, head_branch, head_sha, from_fork, pull_number,
                attempt, finished, url, committed_at, created_at, started_at, updated_at
         FROM workflow_run
         WHERE id = $1
            OR (repository_id = $2 AND read_attempt < attempt AND finished AND (started_at >= $3 OR read_attempt <> 0))",
        id,
        unread_of.map(|repository| repository.0),
        since,
    )
    .fetch_all(db)
    .await
}

pub async fn mark_read(db: &mut Db, run: &WorkflowRun) -> Result<()> {
    sqlx::query!(
        "UPDATE workflow_run SET read_attempt = greatest(read_attempt, $2) WHERE id = $1",
        run.id,
        run.attempt
    )
    .execute(db)
    .await
    .map(drop)
}

/// So that the next poll lists its jobs again, however old it is.
pub async fn mark_unread(db: &mut Db, run: &WorkflowRun) -> Result<()> {
    sqlx::query!(
        "WITH forgotten AS (DELETE FROM http_page WHERE $1::bigint < 0 AND strpos(url, '/commits/' || $2 || '/') > 0)
         UPDATE workflow_run SET read_attempt = -1 WHERE id = $1",
        run.id,
        run.head_sha,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Oldest first.
pub async fn with_jobs(db: &mut Db, repository: RepositoryId) -> Result<Vec<i64>> {
    sqlx::query_scalar!(
        "SELECT id FROM workflow_run w WHERE repository_id = $1 AND EXISTS (SELECT FROM job WHERE workflow_run_id = w.id)
         ORDER BY created_at, id",
        repository.0
    )
    .fetch_all(db)
    .await
}

/// Has the checks on the commits that changed since then read again.
pub async fn reopen_checks(db: &mut Db, repository: RepositoryId, since: Time) -> Result<()> {
    sqlx::query!(
        "UPDATE workflow_run SET read_attempt = -1 WHERE id < 0 AND repository_id = $1 AND updated_at >= $2 AND read_attempt > 0",
        repository.0,
        since
    )
    .execute(db)
    .await
    .map(drop)
}

/// Dates the checks on a commit by the first of them, until results have been stored under a date.
pub async fn date_checks(db: &mut Db, id: i64, first_started_at: Time) -> Result<()> {
    sqlx::query!(
        "UPDATE workflow_run SET created_at = $2 WHERE id = $1 AND NOT EXISTS (SELECT FROM run WHERE workflow_run_id = $1)",
        id,
        first_started_at
    )
    .execute(db)
    .await
    .map(drop)
}

/// The branches that the repository's own workflows have run on, or that pull requests are for.
pub async fn branches(db: &mut Db, repository: RepositoryId) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT head_branch AS "branch!" FROM workflow_run WHERE repository_id = $1 AND NOT from_fork AND event NOT LIKE 'pull_request%'
           UNION SELECT base_branch FROM pull WHERE repository_id = $1"#,
        repository.0
    )
    .fetch_all(db)
    .await
}

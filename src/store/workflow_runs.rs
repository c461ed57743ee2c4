//! GitHub's workflow runs and their jobs.

use super::{Db, Result};
use crate::{
    model::{Job, RepositoryId, Time, WorkflowRun},
    recognize::jobs,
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
            OR (repository_id = $2 AND read_attempt < attempt AND finished AND (started_at >= $3 OR read_attempt > 0))",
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

pub async fn save_jobs(db: &mut Db, workflow_run: i64, jobs: &[Job]) -> Result<()> {
    for job in jobs {
        sqlx::query!(
            "INSERT INTO job (id, workflow_run_id, name, series, attempt, conclusion, labels, runner, url, started_at, completed_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
             ON CONFLICT (id) DO UPDATE SET conclusion = excluded.conclusion, runner = excluded.runner,
                 started_at = excluded.started_at, completed_at = excluded.completed_at",
            job.id,
            workflow_run,
            job.name,
            jobs::series(&job.name),
            job.attempt,
            job.conclusion,
            &job.labels,
            job.runner,
            job.url,
            job.started_at,
            job.completed_at,
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

pub async fn jobs(db: &mut Db, workflow_run: i64) -> Result<Vec<Job>> {
    sqlx::query_as!(
        Job,
        "SELECT id, name, attempt, conclusion, labels, runner, url, started_at, completed_at
         FROM job WHERE workflow_run_id = $1 ORDER BY attempt, id",
        workflow_run
    )
    .fetch_all(db)
    .await
}

/// The branches that the repository's own workflows have run on.
pub async fn branches(db: &mut Db, repository: RepositoryId) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        "SELECT DISTINCT head_branch FROM workflow_run WHERE repository_id = $1 AND NOT from_fork",
        repository.0
    )
    .fetch_all(db)
    .await
}

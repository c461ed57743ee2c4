//! Pipelines, and how far each has been read.

use crate::{
    model::{Pipeline, PipelineId, ProviderName, RepositoryId, StoredPipeline, Time},
    store::{Db, Result},
};

/// Returns whether it is new, or has changed.
pub async fn save(db: &mut Db, repository: RepositoryId, pipeline: &Pipeline) -> Result<bool> {
    // A stale page must not take a pipeline back to an earlier attempt. GitHub stops naming a
    // pipeline's pull request once that is closed. A change to a pull request may start its checks anew.
    sqlx::query!(
        "INSERT INTO pipeline AS known (
             provider, provider_id, is_checks, repository_id, workflow_name, workflow_path, title,
             event, head_branch, head_sha, from_fork, pull_number, attempt, finished, url,
             committed_at, created_at, started_at, updated_at, number, base_branch)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19,
             $20, $21)
         ON CONFLICT (provider, provider_id) DO UPDATE SET
             attempt = excluded.attempt, finished = excluded.finished,
             head_sha = CASE WHEN known.finished THEN known.head_sha ELSE excluded.head_sha END,
             started_at = excluded.started_at, updated_at = excluded.updated_at,
             pull_number = coalesce(known.pull_number, excluded.pull_number),
             recheck_at = CASE WHEN known.is_checks AND known.read_attempt > 0 THEN now() END
         WHERE (excluded.attempt, excluded.finished, excluded.updated_at)
             > (known.attempt, known.finished, known.updated_at)",
        pipeline.provider as ProviderName,
        pipeline.provider_id,
        pipeline.is_checks,
        repository.0,
        pipeline.workflow_name,
        pipeline.workflow_path,
        pipeline.title,
        pipeline.event,
        pipeline.head_branch,
        pipeline.head_sha,
        pipeline.from_fork,
        pipeline.pull_number,
        pipeline.attempt,
        pipeline.finished,
        pipeline.url,
        pipeline.committed_at,
        pipeline.created_at,
        pipeline.started_at,
        pipeline.updated_at,
        pipeline.number,
        pipeline.base_branch,
    )
    .execute(db)
    .await
    .map(|done| done.rows_affected() > 0)
}

/// Oldest first.
pub(super) async fn load(db: &mut Db, ids: &[PipelineId]) -> Result<Vec<StoredPipeline>> {
    let rows = sqlx::query!(
        r#"SELECT id, repository_id, provider AS "provider: ProviderName", provider_id, is_checks,
                  workflow_name, workflow_path, title, event, head_branch, head_sha, from_fork,
                  pull_number, attempt, finished, url, committed_at, created_at, started_at, updated_at,
                  number, base_branch
           FROM pipeline WHERE id = ANY ($1)
           ORDER BY created_at, length(provider_id), provider_id"#,
        ids as &[PipelineId]
    );
    let pipelines = rows.fetch_all(db).await?.into_iter().map(|row| StoredPipeline {
        id: row.id.into(),
        repository: row.repository_id.into(),
        pipeline: Pipeline {
            provider: row.provider,
            provider_id: row.provider_id,
            number: row.number,
            base_branch: row.base_branch,
            is_checks: row.is_checks,
            workflow_name: row.workflow_name,
            workflow_path: row.workflow_path,
            title: row.title,
            event: row.event,
            head_branch: row.head_branch,
            head_sha: row.head_sha,
            from_fork: row.from_fork,
            pull_number: row.pull_number,
            attempt: row.attempt,
            finished: row.finished,
            url: row.url,
            committed_at: row.committed_at,
            created_at: row.created_at,
            started_at: row.started_at,
            updated_at: row.updated_at,
        },
    });
    Ok(pipelines.collect())
}

pub async fn get(db: &mut Db, id: PipelineId) -> Result<StoredPipeline> {
    load(db, &[id]).await?.pop().ok_or(sqlx::Error::RowNotFound)
}

pub async fn find(
    db: &mut Db,
    provider: ProviderName,
    provider_id: &str,
) -> Result<Option<StoredPipeline>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PipelineId" FROM pipeline WHERE provider = $1 AND provider_id = $2"#,
        provider as ProviderName,
        provider_id,
    );
    let ids = ids.fetch_all(&mut *db).await?;
    Ok(load(db, &ids).await?.pop())
}

/// One that is known to be stored.
pub async fn of(db: &mut Db, provider: ProviderName, provider_id: &str) -> Result<StoredPipeline> {
    find(db, provider, provider_id).await?.ok_or(sqlx::Error::RowNotFound)
}

/// Those that stand for checks of which one links to a page under this address. With a commit, only
/// the checks on that.
pub async fn linking_to(
    db: &mut Db,
    repository: RepositoryId,
    start: &str,
    commit: Option<&str>,
    since: Time,
) -> Result<Vec<StoredPipeline>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PipelineId" FROM pipeline
           WHERE repository_id = $1 AND is_checks AND ($3::text IS NULL OR head_sha = $3) AND updated_at >= $4
             AND EXISTS (SELECT FROM job WHERE pipeline_id = pipeline.id AND starts_with(link, $2))"#,
        repository.0,
        start,
        commit,
        since,
    );
    let ids = ids.fetch_all(&mut *db).await?;
    load(db, &ids).await
}

/// Whether its jobs have been listed, and none of them waits to be read.
pub async fn is_read(db: &mut Db, id: PipelineId) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT read_attempt >= attempt AND NOT EXISTS (
               SELECT FROM job WHERE pipeline_id = $1 AND state = 'wanted'
           ) AS "is_read!" FROM pipeline WHERE id = $1"#,
        id.0
    )
    .fetch_one(db)
    .await
}

/// Finished pipelines with an attempt that has not been read: those started since `since`, and
/// re-runs of any that was read before.
pub async fn unread(
    db: &mut Db,
    provider: ProviderName,
    repository: RepositoryId,
    since: Time,
) -> Result<Vec<StoredPipeline>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PipelineId" FROM pipeline
           WHERE provider = $1 AND repository_id = $2 AND read_attempt < attempt AND finished
             AND (started_at >= $3 OR read_attempt <> 0)"#,
        provider as ProviderName,
        repository.0,
        since,
    );
    let ids = ids.fetch_all(&mut *db).await?;
    load(db, &ids).await
}

/// The scheduled pipelines of the last two days that have not ended.
pub async fn running_nightlies(db: &mut Db) -> Result<Vec<StoredPipeline>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PipelineId" FROM pipeline
           WHERE NOT finished AND event = 'schedule' AND created_at > now() - interval '2 days'"#
    );
    let ids = ids.fetch_all(&mut *db).await?;
    load(db, &ids).await
}

/// Oldest first.
pub async fn with_jobs(db: &mut Db, repository: RepositoryId) -> Result<Vec<PipelineId>> {
    sqlx::query_scalar!(
        r#"SELECT id AS "id: PipelineId" FROM pipeline
           WHERE repository_id = $1 AND EXISTS (SELECT FROM job WHERE pipeline_id = pipeline.id)
           ORDER BY created_at, length(provider_id), provider_id"#,
        repository.0
    )
    .fetch_all(db)
    .await
}

/// Those whose jobs were stored before jobs had places, oldest first.
pub async fn with_unplaced_jobs(db: &mut Db, repository: &str) -> Result<Vec<PipelineId>> {
    sqlx::query_scalar!(
        r#"SELECT pipeline.id AS "id: PipelineId" FROM pipeline JOIN repository r ON r.id = repository_id
           WHERE NOT are_jobs_placed AND lower(r.name) = lower($1) ORDER BY created_at, pipeline.id"#,
        repository
    )
    .fetch_all(db)
    .await
}

pub async fn mark_placed(db: &mut Db, id: PipelineId) -> Result<()> {
    sqlx::query!("UPDATE pipeline SET are_jobs_placed = true WHERE id = $1", id.0)
        .execute(db)
        .await
        .map(drop)
}

/// Notes that the jobs and artifacts of its present attempt have been listed.
pub async fn mark_read(db: &mut Db, pipeline: &StoredPipeline) -> Result<()> {
    sqlx::query!(
        "UPDATE pipeline SET read_attempt = greatest(read_attempt, $2) WHERE id = $1",
        pipeline.id.0,
        pipeline.attempt
    )
    .execute(db)
    .await
    .map(drop)
}

/// So that the next poll lists its jobs again, however old it is. Checks are read only from pages
/// that have changed, so the ETags of theirs are forgotten.
pub async fn mark_unread(db: &mut Db, pipeline: &StoredPipeline) -> Result<()> {
    sqlx::query!(
        "WITH forgotten AS (
             DELETE FROM http_page WHERE $2 AND strpos(url, '/commits/' || $3 || '/') > 0
         )
         UPDATE pipeline SET read_attempt = -1 WHERE id = $1",
        pipeline.id.0,
        pipeline.is_checks,
        pipeline.head_sha,
    )
    .execute(db)
    .await
    .map(drop)
}

/// For one that was first known by its commit alone. It keeps its date once results are stored under that.
pub async fn correct(db: &mut Db, id: PipelineId, created_at: Time, event: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE pipeline SET created_at = $2, event = $3
         WHERE id = $1 AND NOT EXISTS (SELECT FROM run WHERE pipeline_id = $1)",
        id.0,
        created_at,
        event,
    )
    .execute(db)
    .await
    .map(drop)
}

/// The branches that the repository's own pipelines have run on, or that pull requests are for.
pub async fn branches(db: &mut Db, repository: RepositoryId) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT head_branch AS "branch!" FROM pipeline
           WHERE repository_id = $1 AND NOT from_fork AND event NOT LIKE 'pull_request%'
           UNION SELECT base_branch FROM pull WHERE repository_id = $1"#,
        repository.0
    )
    .fetch_all(db)
    .await
}

//! The jobs of pipelines, with checks and commit statuses among them.

use sqlx::types::Json;

use crate::{
    model::{
        Job, JobId, JobState, Lane, PipelineId, ProviderName, Purpose, ReportedAs, RepositoryId,
        RunId, Shard, Step, StoredJob, StoredPipeline,
    },
    recognize::jobs,
    store::{Db, Result},
};

/// A job that has been read keeps its state.
pub async fn save(db: &mut Db, pipeline: &StoredPipeline, job: &Job) -> Result<JobId> {
    sqlx::query_scalar!(
        r#"INSERT INTO job AS known (
               pipeline_id, provider, provider_id, reported_as, name, series, shards, attempt,
               conclusion, labels, runner, url, started_at, completed_at, failed_step,
               has_test_step, uploaded_at, state, steps, queued_at, told_shard, is_soft_failure, link)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
               $19, $20, $21, $22, $23)
           ON CONFLICT (provider, provider_id, reported_as) DO UPDATE SET
               conclusion = excluded.conclusion, runner = excluded.runner,
               started_at = excluded.started_at, completed_at = excluded.completed_at,
               failed_step = excluded.failed_step, has_test_step = excluded.has_test_step,
               uploaded_at = excluded.uploaded_at, steps = excluded.steps, queued_at = excluded.queued_at,
               is_soft_failure = excluded.is_soft_failure, link = excluded.link,
               state = CASE WHEN known.state = 'read' THEN known.state ELSE excluded.state END
           RETURNING id AS "id: JobId""#,
        pipeline.id.0,
        pipeline.provider as ProviderName,
        job.provider_id,
        job.reported_as as ReportedAs,
        job.name,
        jobs::series_of(job),
        job.shard.map(|shard| shard.total).or(jobs::shard_total(&job.name)),
        job.attempt,
        job.conclusion,
        &job.labels,
        job.runner,
        job.url,
        job.started_at,
        job.completed_at,
        job.failed_step,
        job.has_test_step,
        &job.uploaded_at,
        job.state as JobState,
        Json(&job.steps) as _,
        job.queued_at,
        job.shard.map(|shard| shard.number),
        job.is_soft_failure,
        job.link,
    )
    .fetch_one(db)
    .await
}

/// By attempt, and then in the order of the provider's ids.
pub async fn of_pipeline(db: &mut Db, pipeline: PipelineId) -> Result<Vec<StoredJob>> {
    load(db, pipeline, None).await
}

pub async fn find(
    db: &mut Db,
    pipeline: PipelineId,
    provider_id: &str,
) -> Result<Option<StoredJob>> {
    Ok(load(db, pipeline, Some(provider_id)).await?.pop())
}

async fn load(db: &mut Db, pipeline: PipelineId, only: Option<&str>) -> Result<Vec<StoredJob>> {
    let rows = sqlx::query!(
        r#"SELECT id, provider_id, reported_as AS "reported_as: ReportedAs", name, attempt,
                  conclusion, labels, runner, url, queued_at, started_at, completed_at, failed_step,
                  has_test_step, uploaded_at, gpus, state AS "state: JobState",
                  steps AS "steps: Json<Vec<Step>>", told_shard, shards, is_soft_failure, link
           FROM job WHERE pipeline_id = $1 AND ($2::text IS NULL OR provider_id = $2)
           ORDER BY attempt, length(provider_id), provider_id"#,
        pipeline.0,
        only,
    );
    let jobs = rows.fetch_all(db).await?.into_iter().map(|row| StoredJob {
        id: row.id.into(),
        job: Job {
            provider_id: row.provider_id,
            reported_as: row.reported_as,
            name: row.name,
            attempt: row.attempt,
            shard: row.told_shard.zip(row.shards).map(|(number, total)| Shard { number, total }),
            conclusion: row.conclusion,
            is_soft_failure: row.is_soft_failure,
            link: row.link,
            labels: row.labels,
            runner: row.runner,
            url: row.url,
            queued_at: row.queued_at,
            started_at: row.started_at,
            completed_at: row.completed_at,
            failed_step: row.failed_step,
            has_test_step: row.has_test_step,
            uploaded_at: row.uploaded_at,
            steps: row.steps.0,
            gpus: row.gpus,
            state: row.state,
        },
    });
    Ok(jobs.collect())
}

/// What reading a job has shown.
pub struct Findings<'a> {
    pub gpus: &'a [String],
    pub muted: bool,
    /// It failed, but none of its tests did.
    pub infrastructure: bool,
}

pub async fn describe(db: &mut Db, job: JobId, findings: &Findings<'_>) -> Result<()> {
    sqlx::query!(
        "UPDATE job SET gpus = $2, muted = $3, infrastructure = $4 WHERE id = $1",
        job.0,
        findings.gpus,
        findings.muted,
        findings.infrastructure,
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn mark_read(db: &mut Db, job: JobId, problem: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE job SET state = 'read', problem = $2, read_at = now() WHERE id = $1",
        job.0,
        problem
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn set_state(db: &mut Db, job: JobId, state: JobState) -> Result<()> {
    sqlx::query!("UPDATE job SET state = $2 WHERE id = $1", job.0, state as JobState)
        .execute(db)
        .await
        .map(drop)
}

/// Returns whether that changed anything.
pub async fn set_muted(db: &mut Db, job: JobId, muted: bool) -> Result<bool> {
    let update =
        sqlx::query!("UPDATE job SET muted = $2 WHERE id = $1 AND muted <> $2", job.0, muted);
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// A run that holds a report of a job, or stands for its loss.
pub struct Whereabouts {
    pub report_id: Option<i64>,
    pub report_name: String,
    pub run: RunId,
    pub commit: Option<String>,
    pub lane: Lane,
}

pub async fn whereabouts(db: &mut Db, job: JobId) -> Result<Vec<Whereabouts>> {
    let rows = sqlx::query!(
        r#"SELECT held.id AS report_id, held.name AS report_name, run.id, run.commit_sha,
                  project.name AS project, lane.repository_id, lane.branch, lane.pull_number,
                  lane.target, lane.variant, lane.purpose AS "purpose: Purpose"
           FROM (SELECT id, name, run_id FROM report WHERE job_id = $1
                 UNION ALL SELECT NULL, NULL, lost_run_id FROM job WHERE id = $1) held
           JOIN run ON run.id = held.run_id
           JOIN lane ON lane.id = run.lane_id
           JOIN project ON project.id = lane.project_id"#,
        job.0
    );
    let places = rows.fetch_all(db).await?.into_iter().map(|row| Whereabouts {
        report_id: row.report_id,
        report_name: row.report_name.unwrap_or_default(),
        run: row.id.into(),
        commit: row.commit_sha,
        lane: Lane {
            project: row.project,
            repository: row.repository_id.map(RepositoryId),
            branch: row.branch,
            pull_number: row.pull_number,
            target: row.target.into(),
            variant: row.variant,
            purpose: row.purpose,
        },
    });
    Ok(places.collect())
}

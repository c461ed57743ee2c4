//! The jobs of workflow runs, with check runs and commit statuses among them.

use crate::{
    model::{Job, JobState, Lane, Purpose, RepositoryId, RunId},
    recognize::jobs,
    store::{Db, Result},
};

/// A job that has been read keeps its state.
pub async fn save(db: &mut Db, workflow_run: i64, job: &Job) -> Result<()> {
    sqlx::query!(
        "INSERT INTO job AS known (id, workflow_run_id, name, series, shards, attempt, conclusion, labels, runner, url,
                                   started_at, completed_at, failed_step, has_test_step, uploaded_at, state)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
         ON CONFLICT (id) DO UPDATE SET conclusion = excluded.conclusion, runner = excluded.runner,
             started_at = excluded.started_at, completed_at = excluded.completed_at, failed_step = excluded.failed_step,
             has_test_step = excluded.has_test_step, uploaded_at = excluded.uploaded_at,
             state = CASE WHEN known.state = 'read' THEN known.state ELSE excluded.state END",
        job.id,
        workflow_run,
        job.name,
        jobs::series(&job.name),
        jobs::shard_total(&job.name),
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
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn of_workflow_run(db: &mut Db, workflow_run: i64) -> Result<Vec<Job>> {
    sqlx::query_as!(
        Job,
        r#"SELECT id, name, attempt, conclusion, labels, runner, url, started_at, completed_at, failed_step,
                  has_test_step, uploaded_at, gpus, state AS "state: JobState"
           FROM job WHERE workflow_run_id = $1 ORDER BY attempt, id"#,
        workflow_run
    )
    .fetch_all(db)
    .await
}

/// Stores what reading the job has shown.
pub async fn describe(db: &mut Db, job: &Job, muted: bool, infrastructure: bool) -> Result<()> {
    sqlx::query!(
        "UPDATE job SET gpus = $2, muted = $3, infrastructure = $4 WHERE id = $1",
        job.id,
        &job.gpus,
        muted,
        infrastructure,
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn mark_read(db: &mut Db, job: i64, problem: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE job SET state = 'read', problem = $2, read_at = now() WHERE id = $1",
        job,
        problem
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn set_state(db: &mut Db, job: i64, state: JobState) -> Result<()> {
    sqlx::query!("UPDATE job SET state = $2 WHERE id = $1", job, state as JobState)
        .execute(db)
        .await
        .map(drop)
}

/// Returns whether that changed anything.
pub async fn set_muted(db: &mut Db, job: i64, muted: bool) -> Result<bool> {
    let update =
        sqlx::query!("UPDATE job SET muted = $2 WHERE id = $1 AND muted <> $2", job, muted);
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

pub async fn whereabouts(db: &mut Db, job: i64) -> Result<Vec<Whereabouts>> {
    let rows = sqlx::query!(
        r#"SELECT held.id AS report_id, held.name AS report_name, run.id, run.commit_sha, project.name AS project,
                  lane.repository_id, lane.branch, lane.pull_number, lane.target, lane.variant, lane.purpose AS "purpose: Purpose"
           FROM (SELECT id, name, run_id FROM report WHERE job_id = $1
                 UNION ALL SELECT NULL, NULL, lost_run_id FROM job WHERE id = $1) held
           JOIN run ON run.id = held.run_id JOIN lane ON lane.id = run.lane_id JOIN project ON project.id = lane.project_id"#,
        job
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

//! What failed in jobs, and what else a job's page shows.

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::job_places::OUTCOME_FORMAT;
use crate::{
    model::{CauseId, JobId, RunId, Step, TestId, TestName},
    store::{Db, Result, Window},
};

/// The tickets of a job in which more than this fail are those of the first ones.
const FAILURES_READ_PER_REPORT: i64 = 200;

/// The failures of one job that have one cause.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct JobCause {
    #[serde(skip)]
    pub job: JobId,
    pub id: CauseId,
    pub title: String,
    pub tickets: Vec<String>,
    /// Some of them have no ticket.
    pub needs_ticket: bool,
}

pub async fn causes(db: &mut Db, jobs: &[JobId]) -> Result<Vec<JobCause>> {
    sqlx::query_as!(
        JobCause,
        r#"WITH failed AS MATERIALIZED (
            SELECT job_id, lane_id, f.test_id, f.cause_id FROM report JOIN run ON run.id = run_id
            CROSS JOIN LATERAL (
                SELECT test_id, cause_id FROM failure
                WHERE (run_id, report_id, outcome) = (report.run_id, report.id, 'failed') LIMIT $2
            ) f
            WHERE job_id = ANY ($1) AND report.failed > 0
        )
        SELECT job_id AS "job!", head.id, head.title, bool_or(key IS NULL) AS "needs_ticket!",
            array_remove(array_agg(DISTINCT key), NULL) AS "tickets!"
        FROM failed
        JOIN cause own ON own.id = failed.cause_id
        JOIN cause head ON head.id = coalesce(own.merged_into, own.id)
        LEFT JOIN LATERAL (SELECT key FROM tickets_of(lane_id, test_id, cause_id) OFFSET 0) ticket ON true
        GROUP BY job_id, head.id ORDER BY job_id, count(*) DESC, head.id"#,
        jobs as &[JobId],
        FAILURES_READ_PER_REPORT,
    )
    .fetch_all(db)
    .await
}

pub async fn steps(db: &mut Db, job: JobId) -> Result<Vec<Step>> {
    let steps = sqlx::query_scalar!(
        r#"SELECT steps AS "steps: Json<Vec<Step>>" FROM job WHERE id = $1"#,
        job.0
    );
    Ok(steps.fetch_one(db).await?.0)
}

/// A run that holds tests of the job.
#[derive(Serialize, JsonSchema)]
pub struct JobRun {
    pub run: RunId,
    /// The job's own share, as is `failed`.
    pub tests: i64,
    pub failed: i64,
    pub is_cut_off: bool,
}

pub async fn runs(db: &mut Db, job: JobId) -> Result<Vec<JobRun>> {
    sqlx::query_as!(
        JobRun,
        r#"SELECT run_id AS run, sum(tests) AS "tests!", sum(failed) AS "failed!", bool_or(truncated) AS "is_cut_off!"
        FROM report WHERE job_id = $1 AND format <> $2 GROUP BY run_id ORDER BY run_id"#,
        job.0,
        OUTCOME_FORMAT
    )
    .fetch_all(db)
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct JobTest {
    pub id: TestId,
    pub test: TestName,
    pub message: String,
}

pub async fn failed_tests(db: &mut Db, job: JobId, window: Window) -> Result<Vec<JobTest>> {
    let rows = sqlx::query!(
        r#"SELECT test.id, file.path, test.name, left(message.text, 1000) AS "message!"
        FROM report JOIN failure f ON (f.run_id, f.report_id) = (report.run_id, report.id)
        JOIN test ON test.id = f.test_id
        JOIN test_file file ON file.id = f.file_id
        JOIN message ON message.id = f.message_id
        WHERE job_id = $1 AND format <> $2 AND f.outcome = 'failed'
        ORDER BY file.path, test.name OFFSET $3 LIMIT $4"#,
        job.0,
        OUTCOME_FORMAT,
        window.offset,
        window.limit,
    );
    let tests = rows.fetch_all(db).await?.into_iter().map(|row| JobTest {
        id: row.id.into(),
        test: TestName::new(row.path, row.name),
        message: row.message,
    });
    Ok(tests.collect())
}

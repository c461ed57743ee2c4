//! What a run's page shows beside its counts.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{FailureKind, JobId, PipelineId, PullLink, RunId, TestId, Time},
    store::{Db, Result, Window},
};

#[derive(Serialize, JsonSchema)]
pub struct Origin {
    pub pipeline: Option<PipelineId>,
    pub workflow: Option<String>,
    pub workflow_url: Option<String>,
    pub commit_subject: Option<String>,
    pub commit_url: Option<String>,
    pub pull: Option<PullLink>,
}

pub async fn origin(db: &mut Db, run: RunId) -> Result<Origin> {
    let row = sqlx::query!(
        r#"SELECT home.name || ' ' || w.workflow_name AS workflow, w.url AS workflow_url, c.subject,
                  coalesce(w.part_of, w.id) AS "pipeline: PipelineId",
                  r.web_url || '/commit/' || run.commit_sha AS commit_url,
                  CASE WHEN lane.pull_number IS NULL THEN c.repository ELSE r.name END
                      AS pull_repository,
                  nullif(coalesce(lane.pull_number, c.number), 0) AS pull_number,
                  coalesce(pull.title, c.title) AS pull_title,
                  coalesce(r.web_url || '/pull/' || lane.pull_number, c.url) AS pull_url
           FROM run JOIN lane ON lane.id = run.lane_id
           LEFT JOIN repository r ON r.id = lane.repository_id
           LEFT JOIN pipeline w ON w.id = run.pipeline_id
           LEFT JOIN repository home ON home.id = w.repository_id
           LEFT JOIN commit_pull c
               ON (c.repository_id, c.sha) = (lane.repository_id, run.commit_sha)
           LEFT JOIN pull
               ON (pull.repository_id, pull.number) = (lane.repository_id, lane.pull_number)
           WHERE run.id = $1"#,
        run.0
    );
    let row = row.fetch_one(db).await?;
    Ok(Origin {
        pipeline: row.pipeline,
        workflow: row.workflow,
        workflow_url: row.workflow_url,
        commit_subject: row.subject,
        commit_url: row.commit_url,
        pull: PullLink::from_columns(
            row.pull_repository,
            row.pull_number,
            row.pull_title,
            row.pull_url,
        ),
    })
}

#[derive(Serialize, JsonSchema)]
pub struct RunJob {
    pub id: JobId,
    pub run: RunId,
    pub name: String,
    pub attempt: i32,
    /// A later attempt has taken its place.
    pub is_superseded: bool,
    pub conclusion: Option<String>,
    pub infrastructure: bool,
    /// Null unless it is a job failure.
    pub kind: Option<FailureKind>,
    pub failed_step: Option<String>,
    pub runner: Option<String>,
    pub url: Option<String>,
    pub started_at: Option<Time>,
    pub completed_at: Option<Time>,
    /// `None` for a job that left no report.
    pub tests: Option<i64>,
    pub failed: Option<i64>,
}

impl RunJob {
    /// The infrastructure failed it, and it has not been run again.
    pub fn is_standing_infrastructure_failure(&self) -> bool {
        self.infrastructure && !self.is_superseded
    }

    pub fn minutes(&self) -> Option<i64> {
        Some((self.completed_at? - self.started_at?).num_minutes())
    }
}

pub async fn jobs(db: &mut Db, runs: &[RunId]) -> Result<Vec<RunJob>> {
    sqlx::query_as!(
        RunJob,
        r#"SELECT job.id, run_job.run_id AS "run!", job.name, job.attempt, job.conclusion,
                  job.infrastructure, job.failure_kind AS "kind: FailureKind", job.failed_step, job.runner,
                  job.attempt < max(job.attempt) OVER (PARTITION BY run_job.run_id, job.name)
                      AS "is_superseded!",
                  job.url, job.started_at, job.completed_at,
                  sum(report.tests) AS tests, sum(report.failed) AS failed
           FROM run_job JOIN job ON job.id = run_job.job_id
           LEFT JOIN report ON report.run_id = run_job.run_id AND report.job_id = job.id
           WHERE run_job.run_id = ANY ($1) GROUP BY run_job.run_id, job.id
           ORDER BY run_job.run_id, length(job.name), job.name, job.attempt"#,
        runs as &[RunId]
    )
    .fetch_all(db)
    .await
}

/// A check or status that names no tests.
#[derive(Serialize, JsonSchema)]
pub struct Check {
    pub name: String,
    pub conclusion: Option<String>,
    pub summary: Option<String>,
    pub url: Option<String>,
}

/// The newest of each name on the run's commit.
pub async fn other_checks(db: &mut Db, run: RunId) -> Result<Vec<Check>> {
    sqlx::query_as!(
        Check,
        "SELECT DISTINCT ON (job.name) job.name, job.conclusion, job.failed_step AS summary, job.url
         FROM run JOIN lane ON lane.id = run.lane_id
         JOIN pipeline w ON w.is_checks
             AND (w.repository_id, w.head_sha) = (lane.repository_id, run.commit_sha)
         JOIN job ON job.pipeline_id = w.id AND job.state = 'other'
         WHERE run.id = $1 ORDER BY job.name, job.started_at DESC LIMIT 100",
        run.0
    )
    .fetch_all(db)
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct RunReport {
    pub name: String,
    pub format: String,
    pub truncated: bool,
    /// How its runner's own totals or exit status differ from what was read.
    pub mismatch: Option<String>,
    pub tests: i32,
    pub failed: i32,
    /// Failures that it counts, but does not name.
    pub not_shown: i32,
    /// How many reports the run has in all.
    #[serde(skip)]
    pub of_reports: i64,
}

/// Those that are cut off first, then those with failures.
pub async fn reports(db: &mut Db, run: RunId, window: Window) -> Result<Vec<RunReport>> {
    sqlx::query_as!(
        RunReport,
        r#"SELECT name, format, truncated, mismatch, tests, failed, coalesce(unnamed[2], 0) AS "not_shown!",
                  count(*) OVER () AS "of_reports!"
           FROM report WHERE run_id = $1
           ORDER BY truncated DESC, mismatch IS NULL, failed DESC, name OFFSET $2 LIMIT $3"#,
        run.0,
        window.offset,
        window.limit,
    )
    .fetch_all(db)
    .await
}

/// The error of each of these tests that failed in the run.
pub async fn messages(db: &mut Db, run: RunId, tests: &[i32]) -> Result<HashMap<TestId, String>> {
    let rows = sqlx::query!(
        "SELECT f.test_id, message.text FROM failure f JOIN message ON message.id = f.message_id
         WHERE f.run_id = $1 AND f.test_id = ANY ($2) AND f.verdict IS NOT NULL",
        run.0,
        tests,
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.test_id.into(), row.text)).collect())
}

//! Jobs as lists show them, and the ways to find them.

use schemars::JsonSchema;
use serde::Serialize;

use super::job_places::OUTCOME_FORMAT;
use crate::{
    model::{
        FailureKind, JobId, JobResult, Os, PipelineId, Role, RunId, Target, Time, Took, pull_path,
        text::own_job_name,
    },
    store::{Db, Result, target_names},
};

/// Search looks through the logs of this many of the newest failed jobs.
const LOGS_SEARCHED: i64 = 5000;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct JobRow {
    pub id: JobId,
    pub provider_id: String,
    #[serde(rename = "job")]
    pub name: String,
    pub pipeline: PipelineId,
    /// Null, like its branch, for a job that a rule ignores.
    pub project: Option<String>,
    pub repository: Option<String>,
    pub branch: Option<String>,
    pub pull_number: Option<i32>,
    pub role: Role,
    pub component: String,
    pub os: Os,
    /// The one that CI asked for.
    pub target: Target,
    /// The chips that its log lists.
    pub gpus: Vec<String>,
    pub result: JobResult,
    pub attempt: i32,
    pub runner: Option<String>,
    pub pool: String,
    pub url: Option<String>,
    pub started_at: Option<Time>,
    pub completed_at: Option<Time>,
    /// The one that failed.
    pub step: Option<String>,
    /// Null unless it is a job failure.
    pub kind: Option<FailureKind>,
    /// The key line of its log.
    pub line: Option<String>,
    /// What a job failure is grouped by.
    pub message: Option<String>,
}

impl JobRow {
    /// Without the names of the workflows that called it.
    pub fn short_name(&self) -> &str {
        let own = own_job_name(&self.name);
        if own.contains(&self.component) { own } else { &self.name }
    }

    /// The page of the pull request that it tested.
    pub fn pull_path(&self) -> Option<String> {
        let number = self.pull_number.filter(|number| *number > 0)?;
        Some(pull_path(self.repository.as_ref()?, number))
    }

    /// How far one that ran out of time got.
    pub fn progress(&self) -> Option<&str> {
        self.message.as_ref().filter(|_| self.kind == Some(FailureKind::Timeout))?.lines().nth(1)
    }

    pub fn took(&self) -> Option<Took> {
        Took::between(self.started_at, self.completed_at)
    }
}

/// In the order given.
pub async fn get(db: &mut Db, ids: &[JobId]) -> Result<Vec<JobRow>> {
    sqlx::query_as!(
        JobRow,
        r#"SELECT job.id, job.provider_id, job.name, coalesce(p.part_of, p.id) AS "pipeline!", job.project,
            r.name AS "repository?", job.branch, job.pull_number, coalesce(role, 'other') AS "role!: Role",
            coalesce(component, series) AS "component!", coalesce(os, 'linux') AS "os!: Os",
            coalesce(target, 'unknown') AS "target!", gpus, result AS "result: JobResult", job.attempt,
            runner, array_to_string(labels, ' ') AS "pool!", job.url, job.started_at, completed_at,
            CASE WHEN NOT p.is_checks THEN failed_step END AS step, failure_kind AS "kind: FailureKind",
            (SELECT ending ->> 'key_line' FROM job_log WHERE job_id = job.id) AS line,
            failure_message AS message
        FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, place)
        JOIN job USING (id)
        JOIN pipeline p ON p.id = job.pipeline_id
        LEFT JOIN repository r ON r.id = job.tested_repository_id
        ORDER BY place"#,
        ids as &[JobId]
    )
    .fetch_all(db)
    .await
}

#[derive(Clone, Copy, Default)]
pub struct JobFilter<'a> {
    pub project: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub targets: Option<&'a [Target]>,
    pub component: Option<&'a str>,
    pub os: Option<Os>,
}

/// The last attempt at each, with its result: the failed ones first, and then by name.
pub async fn of_whole(
    db: &mut Db,
    whole: PipelineId,
    filter: JobFilter<'_>,
) -> Result<Vec<(JobId, JobResult)>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id!: JobId", result AS "result!: JobResult" FROM jobs_of_wholes(ARRAY[$1::bigint])
        WHERE ($2::text IS NULL OR project = $2) AND ($3::text IS NULL OR branch = $3)
            AND ($4::text[] IS NULL OR target = ANY ($4))
            AND ($5::text IS NULL OR component = $5) AND ($6::text IS NULL OR os = $6)
        ORDER BY result <> 'failed', role, component, os, target, name"#,
        whole.0,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.component,
        filter.os as Option<Os>,
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.result)).collect())
}

/// The other attempts at the same job in its pipeline, the first first.
pub async fn other_attempts(db: &mut Db, job: JobId) -> Result<Vec<JobId>> {
    sqlx::query_scalar!(
        r#"SELECT other.id AS "id: JobId" FROM job own JOIN job other USING (pipeline_id, name)
        WHERE own.id = $1 AND other.attempt <> own.attempt ORDER BY other.attempt"#,
        job.0
    )
    .fetch_all(db)
    .await
}

/// The same job in earlier pipelines of its branch, newest first.
pub async fn earlier(db: &mut Db, job: JobId, limit: i64) -> Result<Vec<JobId>> {
    sqlx::query_scalar!(
        r#"SELECT other.id AS "id: JobId"
        FROM job own JOIN job other USING (component, name, project, branch, os, target, variant)
        WHERE own.id = $1 AND other.pull_number IS NULL AND other.pipeline_id <> own.pipeline_id
            AND other.started_at < own.started_at AND other.result IN ('passed', 'failed')
        ORDER BY other.started_at DESC LIMIT $2"#,
        job.0,
        limit
    )
    .fetch_all(db)
    .await
}

/// A job of a run of jobs' outcomes, a failed one if there is any.
pub async fn of_outcome_run(db: &mut Db, run: RunId) -> Result<Option<JobId>> {
    sqlx::query_scalar!(
        r#"SELECT job_id AS "id!: JobId" FROM report WHERE run_id = $1 AND format = $2
        ORDER BY failed DESC, position DESC, name LIMIT 1"#,
        run.0,
        OUTCOME_FORMAT
    )
    .fetch_optional(db)
    .await
}

/// The job that has the id, and then the newest failed ones with the text in their runner's name or
/// in their excerpt.
pub async fn search(db: &mut Db, id: &str, text: &str, limit: i64) -> Result<Vec<JobId>> {
    sqlx::query_scalar!(
        r#"SELECT id AS "id!: JobId" FROM job WHERE provider_id = $1 OR id = $2
        UNION ALL (
            SELECT id FROM (
                SELECT id, runner, started_at FROM job WHERE result = 'failed' AND role IS NOT NULL
                ORDER BY started_at DESC LIMIT $5
            ) failed
            LEFT JOIN job_log ON job_id = id
            WHERE $2 IS NULL AND (
                runner ILIKE '%' || as_like($3) || '%'
                OR lower((ending ->> 'excerpt') COLLATE "C") LIKE '%' || lower(as_like($3) COLLATE "C") || '%'
            )
            ORDER BY started_at DESC, id LIMIT $4
        )"#,
        id,
        id.parse::<i64>().ok(),
        text,
        limit,
        LOGS_SEARCHED,
    )
    .fetch_all(db)
    .await
}

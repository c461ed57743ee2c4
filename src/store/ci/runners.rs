//! How jobs have fared on each runner and in each pool.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::Time,
    store::{Db, Result, Window},
};

#[derive(Serialize, JsonSchema)]
pub struct RunnerRow {
    pub pool: String,
    /// `None` for the pool as a whole.
    pub runner: Option<String>,
    pub jobs: i64,
    pub failed: i64,
    pub infrastructure: i64,
    pub with_flaky_tests: i64,
    pub last_at: Option<Time>,
}

/// Over the last 30 days: each pool, and after it its runners, the most troubled first.
pub async fn list(db: &mut Db, window: Window) -> Result<Vec<RunnerRow>> {
    sqlx::query_as!(
        RunnerRow,
        r#"WITH with_flaky_tests AS (
            SELECT job_id FROM run JOIN failure f ON f.run_id = run.id JOIN report ON report.id = f.report_id
            WHERE run.flaky > 0 AND ran_at > now() - interval '31 days'
                AND verdict = 'flaky' AND job_id IS NOT NULL AND report.format <> 'job-outcome'
        ), recent AS (
            SELECT array_to_string(labels, ' ') AS pool, runner, infrastructure, started_at,
                conclusion IN ('failure', 'timed_out') AS has_failed,
                id IN (TABLE with_flaky_tests) AS is_flaky
            FROM job
            WHERE state = 'read' AND runner IS NOT NULL AND started_at > now() - interval '30 days'
        )
        SELECT pool AS "pool!", runner, count(*) AS "jobs!",
            count(*) FILTER (WHERE has_failed) AS "failed!",
            count(*) FILTER (WHERE infrastructure) AS "infrastructure!",
            count(*) FILTER (WHERE is_flaky) AS "with_flaky_tests!",
            max(started_at) AS last_at
        FROM recent GROUP BY pool, ROLLUP (runner)
        HAVING runner IS NULL OR count(*) > 1 OR bool_or(infrastructure)
        ORDER BY pool, runner IS NOT NULL, "infrastructure!" DESC, avg(has_failed::integer) DESC, runner
        OFFSET $1 LIMIT $2"#,
        window.offset,
        window.limit,
    )
    .fetch_all(db)
    .await
}

//! The recent test jobs, with the machines that they ran on.

use crate::{
    model::{Environment, Took},
    store::{Db, Result},
    triage::runners::MachineJob,
};

/// Those of the last 30 days, newest first.
pub async fn recent_jobs(db: &mut Db) -> Result<Vec<MachineJob>> {
    let rows = sqlx::query!(
        r#"WITH with_flaky_tests AS (
            SELECT job_id FROM run JOIN failure f ON f.run_id = run.id JOIN report ON report.id = f.report_id
            WHERE run.flaky > 0 AND ran_at > now() - interval '31 days'
                AND verdict = 'flaky' AND job_id IS NOT NULL AND report.format <> 'job-outcome'
        )
        SELECT job.id, array_to_string(labels, ' ') AS "pool!", runner AS "runner!",
            hashtextextended(concat_ws(' ', project, name, os, target, variant), 0) AS "series!",
            queued_at, started_at AS "started_at!", completed_at, infrastructure, has_timed_out,
            coalesce(conclusion IN ('failure', 'timed_out'), false) AS "has_failed!",
            result IN ('passed', 'failed') AS "has_ended!",
            failure_kind IS NOT DISTINCT FROM 'setup' AS "has_failed_setup!",
            job.id IN (TABLE with_flaky_tests) AS "has_flaky_tests!",
            coalesce(target, 'unknown') AS "asked!", gpus, facts ->> $1 AS driver
        FROM job LEFT JOIN environment ON environment.id = environment_id
        WHERE state = 'read' AND runner IS NOT NULL AND started_at > now() - interval '30 days'
        ORDER BY started_at DESC, job.id"#,
        Environment::DRIVER,
    );
    let jobs = rows.fetch_all(db).await?.into_iter().map(|row| MachineJob {
        id: row.id.into(),
        pool: row.pool,
        runner: row.runner,
        series: row.series,
        started_at: row.started_at,
        took: Took::between(Some(row.started_at), row.completed_at).filter(|_| row.has_ended),
        waited: Took::between(row.queued_at, Some(row.started_at)),
        has_failed: row.has_failed,
        is_infrastructure_failure: row.infrastructure,
        has_failed_setup: row.has_failed_setup,
        has_timed_out: row.has_timed_out,
        has_flaky_tests: row.has_flaky_tests,
        asked: row.asked.into(),
        chips: row.gpus,
        driver: row.driver,
    });
    Ok(jobs.collect())
}

/// Whether any job has run on a runner or in a pool of this name.
pub async fn is_known(db: &mut Db, name: &str) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM job WHERE $1 IN (runner, array_to_string(labels, ' '))) AS "it!""#,
        name
    )
    .fetch_one(db)
    .await
}

//! How long jobs took, usually take, and may take.

use foldhash::HashMap;

use crate::{
    model::{JobId, Time, Took},
    store::{Db, Result},
};

/// A limit that no job has had or met for so long may have changed.
const LIMITS_KNOWN_FOR_DAYS: i32 = 30;

pub struct JobClock {
    pub queued_at: Option<Time>,
    /// After it had got past its setup.
    pub has_timed_out: bool,
}

pub async fn clock(db: &mut Db, job: JobId) -> Result<Option<JobClock>> {
    sqlx::query_as!(
        JobClock,
        r#"SELECT queued_at, job.has_timed_out FROM job WHERE id = $1"#,
        job.0
    )
    .fetch_optional(db)
    .await
}

/// The same job of its branch, where it ran to its end before this one began. Newest first.
pub async fn finished_before(db: &mut Db, job: JobId, limit: i64) -> Result<Vec<JobId>> {
    sqlx::query_scalar!(
        r#"SELECT other.id AS "id: JobId"
        FROM job own JOIN job other USING (component, name, project, branch, os, target, variant)
        WHERE own.id = $1 AND other.pull_number IS NULL AND other.started_at < own.started_at
            AND (other.result = 'passed' OR other.result = 'failed' AND other.failure_kind IS NULL
                AND NOT other.has_timed_out AND NOT EXISTS (SELECT FROM report WHERE job_id = other.id AND truncated))
        ORDER BY other.started_at DESC LIMIT $2"#,
        job.0,
        limit
    )
    .fetch_all(db)
    .await
}

/// Of those that have ended.
pub async fn durations(db: &mut Db, jobs: &[JobId]) -> Result<HashMap<JobId, Took>> {
    let rows = sqlx::query!(
        "SELECT id, started_at, completed_at FROM job WHERE id = ANY ($1)",
        jobs as &[JobId]
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .filter_map(|row| Some((row.id.into(), Took::between(row.started_at, row.completed_at)?)))
        .collect())
}

/// By project and by the variant of its lanes of jobs, which names the component. It is a rule's, or
/// else the time of the newest job that ran out of it.
pub async fn limits(db: &mut Db, until: Time) -> Result<HashMap<(String, String), Took>> {
    let rows = sqlx::query!(
        r#"SELECT DISTINCT ON (project, variant) project AS "project!", variant AS "variant!",
            time_limit_minutes, started_at, completed_at
        FROM job
        WHERE started_at BETWEEN $1::timestamptz - make_interval(days => $2) AND $1 AND project IS NOT NULL
            AND pull_number IS NULL AND (time_limit_minutes IS NOT NULL OR has_timed_out)
        ORDER BY project, variant, time_limit_minutes IS NULL, started_at DESC"#,
        until,
        LIMITS_KNOWN_FOR_DAYS,
    );
    let limits = rows.fetch_all(db).await?.into_iter().filter_map(|row| {
        let of_rule = row
            .time_limit_minutes
            .and_then(|minutes| Took::from_seconds(f64::from(minutes) * 60.0));
        Some((
            (row.project, row.variant),
            of_rule.or(Took::between(row.started_at, row.completed_at))?,
        ))
    });
    Ok(limits.collect())
}

/// The job of each report that has one, and whether that ran out of time.
pub async fn jobs_of_reports(db: &mut Db, reports: &[i64]) -> Result<HashMap<i64, (JobId, bool)>> {
    let rows = sqlx::query!(
        r#"SELECT report.id, job_id AS "job!: JobId", job.has_timed_out
        FROM report JOIN job ON job.id = job_id WHERE report.id IN (SELECT unnest($1::bigint[]))"#,
        reports
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.id, (row.job, row.has_timed_out)))
        .collect())
}

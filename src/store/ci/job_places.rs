//! Where each job stands, and what a failed one's log said.

use sqlx::types::Json;

use crate::{
    model::{JobFailure, JobId, Lane, LogEnd, Os, Role},
    store::{Db, Result},
};

/// The format of the report that holds a job's own outcome.
pub const OUTCOME_FORMAT: &str = "job-outcome";

pub struct JobPlace<'a> {
    /// That of its outcome.
    pub lane: &'a Lane,
    pub role: Role,
    pub component: &'a str,
    pub shard: Option<i32>,
    pub os: Os,
    pub time_limit_minutes: Option<i32>,
}

/// `None` takes it out of its pipeline's grid. Returns whether anything changed.
pub async fn save(db: &mut Db, job: JobId, place: Option<&JobPlace<'_>>) -> Result<bool> {
    let lane = place.map(|place| place.lane);
    let update = sqlx::query!(
        "UPDATE job SET role = $2, project = $3, tested_repository_id = $4, branch = $5, pull_number = $6,
            component = $7, os = $8, target = $9, variant = $10, time_limit_minutes = $11, shard = $12
        WHERE id = $1
            AND (role, project, tested_repository_id, branch, pull_number, component, os, target, variant,
                time_limit_minutes, shard) IS DISTINCT FROM ($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
        job.0,
        place.map(|place| place.role) as Option<Role>,
        lane.map(|lane| lane.project.as_str()),
        lane.and_then(|lane| lane.repository).map(|repository| repository.0),
        lane.map(|lane| lane.branch.as_str()),
        lane.and_then(|lane| lane.pull_number),
        place.map(|place| place.component),
        place.map(|place| place.os) as Option<Os>,
        lane.map(|lane| lane.target.as_str()),
        lane.map(|lane| lane.variant.as_str()),
        place.and_then(|place| place.time_limit_minutes),
        place.and_then(|place| place.shard),
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// Returns whether anything changed.
pub async fn save_failure(
    db: &mut Db,
    job: JobId,
    failure: Option<&JobFailure>,
    has_timed_out: bool,
) -> Result<bool> {
    let update = sqlx::query!(
        "UPDATE job SET failure_kind = $2, failure_message = $3, has_timed_out = $4
        WHERE id = $1 AND (failure_kind, failure_message, has_timed_out) IS DISTINCT FROM ($2, $3, $4)",
        job.0,
        failure.map(|failure| failure.kind.to_string()),
        failure.map(|failure| failure.message.as_str()),
        has_timed_out,
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// What is kept of a failed job's log.
#[derive(Default)]
pub struct KeptLog {
    pub end: Option<LogEnd>,
    /// What is missing.
    pub note: Option<String>,
}

/// A log that has gone since it was read leaves what was kept of it.
pub async fn save_log(db: &mut Db, job: JobId, log: &KeptLog) -> Result<()> {
    sqlx::query!(
        "INSERT INTO job_log AS known VALUES ($1, $2, $3) ON CONFLICT (job_id) DO UPDATE
        SET ending = excluded.ending, note = excluded.note
        WHERE known.ending IS NULL OR excluded.ending IS NOT NULL",
        job.0,
        log.end.as_ref().map(Json) as _,
        log.note,
    )
    .execute(db)
    .await
    .map(drop)
}

/// `None` if its log has never been asked for.
pub async fn log_of(db: &mut Db, job: JobId) -> Result<Option<KeptLog>> {
    let row = sqlx::query!(
        r#"SELECT ending AS "ending: Json<LogEnd>", note FROM job_log WHERE job_id = $1"#,
        job.0
    );
    let row = row.fetch_optional(db).await?;
    Ok(row.map(|row| KeptLog { end: row.ending.map(|end| end.0), note: row.note }))
}

/// What a job's reports hold.
pub struct Reported {
    pub has_results: bool,
    pub has_failed_test: bool,
    pub is_cut_off: bool,
}

/// Failures that a report counts without naming them explain nothing.
pub async fn reported(db: &mut Db, job: JobId) -> Result<Reported> {
    sqlx::query_as!(
        Reported,
        r#"SELECT count(*) > 0 AS "has_results!",
            coalesce(bool_or(failed > coalesce(unnamed[2], 0)), false) AS "has_failed_test!",
            coalesce(bool_or(truncated), false) AS "is_cut_off!"
        FROM report WHERE job_id = $1 AND format <> $2"#,
        job.0,
        OUTCOME_FORMAT,
    )
    .fetch_one(db)
    .await
}

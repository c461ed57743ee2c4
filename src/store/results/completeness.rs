//! What a run's jobs and reports say of the run as a whole.

use crate::{
    model::{Counts, RunId},
    store::{Db, Result},
};

/// A run is complete when each shard has left a report, and the newest try of each is whole. It also
/// raises the run's revision.
pub(in crate::store) async fn update(db: &mut Db, run: RunId) -> Result<()> {
    sqlx::query!(
        "WITH shard AS (
             SELECT job.series, max(job.shards) AS declared, count(report.id) > 0 AS has_report,
                    bool_or(job.muted) AS muted,
                    (array_agg(job.infrastructure ORDER BY job.attempt DESC))[1] AS infrastructure
             FROM run_job JOIN job ON job.id = run_job.job_id
             LEFT JOIN report ON report.run_id = $1 AND report.job_id = job.id
             WHERE run_job.run_id = $1 GROUP BY job.series, job.name
         ), series AS (
             SELECT greatest(count(*), max(declared)) AS shards,
                    count(*) FILTER (WHERE has_report) AS reported,
                    count(*) FILTER (WHERE infrastructure) AS infrastructure, bool_or(muted) AS muted
             FROM shard GROUP BY series
         ), whole AS (
             SELECT coalesce(sum(shards), 0) AS shards, coalesce(sum(reported), 0) AS reported,
                    coalesce(sum(infrastructure), 0) AS infrastructure,
                    coalesce(bool_or(muted), false) AS muted
             FROM series
         )
         UPDATE run SET shards = whole.shards, reported_shards = whole.reported, muted = whole.muted,
             infrastructure_failures = whole.infrastructure, revision = revision + 1,
             complete = whole.shards = whole.reported AND NOT EXISTS (
                 SELECT FROM report cut WHERE run_id = $1 AND truncated AND NOT EXISTS (
                     SELECT FROM report again
                     WHERE again.run_id = $1 AND again.job_id <> cut.job_id
                       AND again.retry_group = cut.retry_group AND again.position > cut.position))
         FROM whole WHERE id = $1",
        run.0
    )
    .execute(db)
    .await
    .map(drop)
}

/// Of each job only the newest attempt counts, and an imported log not at all beside a full report.
pub(in crate::store) async fn unnamed_counts(db: &mut Db, run: RunId) -> Result<Counts> {
    let counts = sqlx::query_scalar!(
        r#"SELECT unnamed AS "unnamed!" FROM report own
           WHERE run_id = $1 AND unnamed IS NOT NULL AND NOT EXISTS (
               SELECT FROM report other WHERE other.run_id = $1 AND CASE
                   WHEN own.job_id IS NULL
                       THEN own.format LIKE '%-log' AND other.unnamed IS NULL AND other.format NOT LIKE '%-log'
                   ELSE other.retry_group = own.retry_group AND other.position > own.position END)"#,
        run.0
    );
    let counts = counts.fetch_all(db).await?;
    Ok(counts.iter().fold(Counts::default(), |sum, counts| sum + Counts::from_slice(counts)))
}

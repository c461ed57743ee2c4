//! Drops old runs. Test names, sightings and all that people typed stay.

use crate::{
    model::{RunId, Time},
    store::{Db, Result, failures::cause_edits},
};

const RUNS_AT_ONCE: i64 = 200;

/// Runs from before these times have expired.
#[derive(Clone, Copy)]
pub struct Cutoffs {
    pub pulls: Time,
    /// `None` keeps the runs of branches for ever.
    pub branches: Option<Time>,
}

pub async fn count_expired(db: &mut Db, cutoffs: Cutoffs) -> Result<usize> {
    let runs = expired(db, cutoffs, None).await?;
    count_listed(db, &runs).await
}

/// The runs that hold the outcomes of jobs are in no list that people see.
async fn count_listed(db: &mut Db, runs: &[RunId]) -> Result<usize> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM run JOIN lane ON lane.id = lane_id
        WHERE run.id = ANY ($1) AND purpose <> 'jobs'"#,
        runs as &[RunId]
    );
    Ok(count.fetch_one(db).await? as usize)
}

/// Returns how many runs it dropped, or `None` when none is left. Must be called in a transaction.
pub async fn drop_some(db: &mut Db, cutoffs: Cutoffs) -> Result<Option<usize>> {
    // Mostly there is nothing to do, and then no import has to wait for the locks.
    if expired(db, cutoffs, Some(RUNS_AT_ONCE)).await?.is_empty() {
        return Ok(None);
    }
    cause_edits::lock_all_projects(db).await?;
    let runs = expired(db, cutoffs, Some(RUNS_AT_ONCE)).await?;
    let count = count_listed(db, &runs).await?;
    let released = drop_runs(db, &runs).await?;
    drop_unused(db, &released).await?;
    Ok(Some(count))
}

/// The next runs to drop, those of pull requests first. A branch keeps its latest run, and the runs
/// that tell since when a failure is open.
async fn expired(db: &mut Db, cutoffs: Cutoffs, limit: Option<i64>) -> Result<Vec<RunId>> {
    sqlx::query_scalar!(
        r#"WITH needed AS (
               SELECT DISTINCT unnest(ARRAY[
                   last_passed_run_id, first_failed_run_id, last_failed_run_id, last_seen_run_id,
                   failed_otherwise_run_id
               ]) AS id
               FROM open_failure
               UNION
               SELECT (SELECT id FROM run
                       WHERE lane_id = seen.lane_id AND complete AND ordered_at > seen.ordered_at
                       ORDER BY ordered_at LIMIT 1)
               FROM run seen WHERE id IN (SELECT last_seen_run_id FROM open_failure)
           )
           SELECT run.id AS "id: RunId" FROM run JOIN lane ON lane.id = lane_id
           WHERE CASE WHEN pull_number IS NULL
               THEN ran_at < $2 AND run.id <> latest_run_id
                    AND NOT EXISTS (SELECT FROM needed WHERE id = run.id)
               ELSE latest_ran_at < $1 AND ran_at < $1 END
           ORDER BY pull_number IS NULL, CASE WHEN pull_number IS NOT NULL THEN lane_id END, ran_at
           LIMIT $3"#,
        cutoffs.pulls,
        cutoffs.branches,
        limit,
    )
    .fetch_all(db)
    .await
}

/// The ids of what dropped runs used. Other runs may use them too.
struct Released {
    messages: Vec<i64>,
    sets: Vec<i64>,
    lanes: Vec<i32>,
}

async fn drop_runs(db: &mut Db, runs: &[RunId]) -> Result<Released> {
    sqlx::query_as!(
        Released,
        r#"WITH failures AS (
               DELETE FROM failure WHERE run_id = ANY ($1) RETURNING message_id
           ), files AS (
               DELETE FROM report_file WHERE run_id = ANY ($1) RETURNING set_id
           ), open AS (
               DELETE FROM open_failure WHERE lane_id IN (
                   SELECT lane_id FROM run JOIN lane ON lane.id = lane_id
                   WHERE run.id = ANY ($1) AND pull_number IS NOT NULL)
           ), runs AS (
               DELETE FROM run WHERE id = ANY ($1) RETURNING lane_id
           )
           SELECT ARRAY(SELECT DISTINCT message_id FROM failures) AS "messages!",
                  ARRAY(SELECT DISTINCT set_id FROM files) AS "sets!",
                  ARRAY(SELECT DISTINCT lane_id FROM runs) AS "lanes!""#,
        runs as &[RunId]
    )
    .fetch_one(db)
    .await
}

async fn drop_unused(db: &mut Db, released: &Released) -> Result<()> {
    sqlx::query!(
        "WITH sets AS (
             DELETE FROM result_set s
             WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM report_file WHERE set_id = s.id)
         ), messages AS (
             DELETE FROM message WHERE id IN (
                 SELECT unnest($2::bigint[])
                 EXCEPT SELECT message_id FROM failure WHERE message_id = ANY ($2))
         ), emptied AS (
             DELETE FROM lane
             WHERE id = ANY ($3) AND NOT EXISTS (SELECT FROM run WHERE lane_id = lane.id)
             RETURNING id
         ), open AS (
             DELETE FROM open_failure WHERE lane_id IN (SELECT id FROM emptied)
         ), seen AS (
             DELETE FROM sighting WHERE lane_id IN (SELECT id FROM emptied)
         )
         DELETE FROM issue_sighting WHERE lane_id IN (SELECT id FROM emptied)",
        &released.sets,
        &released.messages,
        &released.lanes
    )
    .execute(db)
    .await
    .map(drop)
}

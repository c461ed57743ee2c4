//! How often a cause has shown on branches, day by day.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, LaneId},
    store::{Db, Result},
};

/// Of the lanes in which the cause has ever shown.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Day {
    /// In UTC.
    pub day: NaiveDate,
    pub runs: i64,
    /// The runs that had the cause.
    pub failed_runs: i64,
    /// Of tests and jobs, with those that passed on a retry.
    pub failures: i64,
}

/// The days with a run, oldest first, among the `days` that end with the latest run.
pub async fn by_day(db: &mut Db, cause: CauseId, lanes: &[LaneId], days: i32) -> Result<Vec<Day>> {
    sqlx::query_as!(
        Day,
        r#"WITH own AS MATERIALIZED (
            SELECT array_agg(id) AS ids FROM cause WHERE $1 IN (id, merged_into)
        ), shown AS MATERIALIZED (
            SELECT lane.id, latest_ran_at FROM lane, own
            WHERE lane.id = ANY ($2)
                AND EXISTS (SELECT FROM sighting WHERE cause_id = ANY (ids) AND lane_id = lane.id OFFSET 0)
        )
        SELECT (ran_at AT TIME ZONE 'UTC')::date AS "day!", count(*) AS "runs!",
            count(*) FILTER (WHERE failures > 0) AS "failed_runs!", sum(failures)::bigint AS "failures!"
        FROM shown JOIN run ON run.lane_id = shown.id
        CROSS JOIN LATERAL (
            SELECT count(*) AS failures FROM failure
            WHERE cause_id = ANY ((SELECT ids FROM own)::bigint[]) AND run_id = run.id AND verdict IS NOT NULL
        ) counted
        WHERE ran_at >= (
            SELECT ((max(latest_ran_at) AT TIME ZONE 'UTC')::date + 1 - $3::integer)::timestamp AT TIME ZONE 'UTC'
            FROM shown
        )
        GROUP BY 1 ORDER BY 1"#,
        cause.0,
        lanes as &[LaneId],
        days,
    )
    .fetch_all(db)
    .await
}

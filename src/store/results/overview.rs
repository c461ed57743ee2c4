//! How the number of failures has moved in each lane.

use foldhash::HashMap;

use crate::{
    model::{LaneId, Time},
    store::{Db, Result},
};

/// Each live lane's complete runs of its last `days` days, oldest first, with their failed tests.
pub async fn failed_counts(db: &mut Db, days: i32) -> Result<HashMap<LaneId, Vec<(Time, i32)>>> {
    let rows = sqlx::query!(
        "SELECT run.lane_id, run.ran_at, run.failed
         FROM live_lane lane JOIN run ON run.lane_id = lane.id
         WHERE run.complete AND run.ran_at > lane.latest_ran_at - make_interval(days => $1)
         ORDER BY run.ran_at",
        days
    );
    let mut by_lane: HashMap<LaneId, Vec<_>> = HashMap::default();
    for row in rows.fetch_all(db).await? {
        by_lane.entry(row.lane_id.into()).or_default().push((row.ran_at, row.failed));
    }
    Ok(by_lane)
}

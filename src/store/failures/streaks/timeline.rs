//! A lane's runs in their order.

use foldhash::HashMap;

use crate::{
    model::{LaneId, RunId},
    store::{Db, Result},
    triage::{cadence, streak::RunMark},
};

/// Oldest first.
pub struct Timeline {
    pub ids: Vec<RunId>,
    pub marks: Vec<RunMark>,
    pub places: HashMap<i64, usize>,
}

impl Timeline {
    /// Also brings the lane's own row up to date.
    pub async fn load(db: &mut Db, lane: LaneId) -> Result<Self> {
        let rows = sqlx::query!(
            r#"SELECT id, ran_at, complete,
                   passed > 0 OR failed > 0 OR flaky > 0 OR skipped > 0 AS "has_results!"
               FROM run WHERE lane_id = $1 ORDER BY ordered_at, ran_at, key"#,
            lane.0
        );
        let rows = rows.fetch_all(&mut *db).await?;
        let latest = rows.last();
        sqlx::query!(
            "UPDATE lane SET latest_run_id = $2, latest_ran_at = $3, has_results = $4,
                dark_after = $5, is_judged = false WHERE id = $1",
            lane.0,
            latest.map(|run| run.id),
            latest.map(|run| run.ran_at),
            rows.iter().any(|run| run.has_results),
            cadence::dark_after(rows.iter().map(|run| run.ran_at)),
        )
        .execute(db)
        .await?;
        Ok(Self {
            ids: rows.iter().map(|run| run.id.into()).collect(),
            marks: rows
                .iter()
                .map(|run| RunMark { ran_at: run.ran_at, complete: run.complete })
                .collect(),
            places: rows.iter().enumerate().map(|(place, run)| (run.id, place)).collect(),
        })
    }
}

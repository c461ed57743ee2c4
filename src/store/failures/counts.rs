//! Keeps `failure_count` and `ticket_count` true. The caller holds the lock of the lanes' project.

use crate::{
    model::{LaneId, SkipId},
    store::{Db, Result},
};

/// After a change to the lane's open failures.
pub(in crate::store) async fn refresh_lane(db: &mut Db, lane: LaneId) -> Result<()> {
    let mut lanes = sqlx::query_scalar!(r#"SELECT fold_variants($1) AS "lane!""#, lane.0)
        .fetch_all(&mut *db)
        .await?;
    lanes.push(lane.0);
    recount(db, &lanes).await
}

/// After a change to the causes or tickets of their failures.
pub(in crate::store) async fn recount(db: &mut Db, lanes: &[i32]) -> Result<()> {
    sqlx::query!("SELECT recount($1)", lanes).execute(db).await.map(drop)
}

/// After a change to what skips cover, or to their tickets.
pub async fn refresh_for_skips(db: &mut Db, skips: &[SkipId]) -> Result<()> {
    let lanes = sqlx::query_scalar!(
        "SELECT DISTINCT lane.id FROM known_skip s JOIN lane USING (project_id)
        WHERE s.id = ANY ($1) AND EXISTS (SELECT FROM failure_count WHERE lane_id = lane.id)",
        skips as &[SkipId]
    )
    .fetch_all(&mut *db)
    .await?;
    recount(db, &lanes).await
}

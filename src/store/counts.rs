//! Keeps `failure_count` and `ticket_count` true, for both failures and skips change them. The
//! caller holds the lock of the lanes' project.

use std::collections::BTreeSet;

use super::{Db, Result};
use crate::{
    model::{FailureState, LaneId, SkipId, Time},
    triage::variants::{self, InVariant, Standing},
};

/// After a change to the lane's open failures.
pub(super) async fn refresh_lane(db: &mut Db, lane: LaneId) -> Result<()> {
    let mut lanes = fold_variants(db, lane).await?;
    lanes.insert(lane.0);
    recount(db, &Vec::from_iter(lanes)).await
}

/// After a change to the causes or tickets of their failures.
pub(super) async fn recount(db: &mut Db, lanes: &[i32]) -> Result<()> {
    sqlx::query!("SELECT recount($1)", lanes).execute(db).await.map(drop)
}

/// After a change to what skips cover, or to their tickets.
pub async fn refresh_for_skips(db: &mut Db, skips: &[SkipId]) -> Result<()> {
    if skips.is_empty() {
        return Ok(());
    }
    let lanes = sqlx::query_scalar!(
        "SELECT id FROM lane
        WHERE project_id IN (SELECT project_id FROM known_skip WHERE id IN (SELECT unnest($1::bigint[])))
            AND EXISTS (SELECT FROM failure_count WHERE lane_id = lane.id)",
        skips as &[SkipId]
    )
    .fetch_all(&mut *db)
    .await?;
    recount(db, &lanes).await
}

struct VariantFailure {
    lane_id: i32,
    file_id: i32,
    test_id: i32,
    state: FailureState,
    first_failed_at: Time,
    /// The place of its variant's name in the alphabet.
    variant_rank: i64,
    is_folded: bool,
}

/// Marks the open failures that count under another variant. Returns the lanes that it changed.
async fn fold_variants(db: &mut Db, lane: LaneId) -> Result<BTreeSet<i32>> {
    let place = |failure: &VariantFailure| InVariant {
        test: failure.test_id,
        standing: match failure.state {
            FailureState::Failing => Standing::LongFailing,
            FailureState::New => Standing::NewlyFailing,
            FailureState::NotRun | FailureState::Gone => Standing::Other,
        },
        tie_break: (failure.first_failed_at, failure.variant_rank),
    };
    let folded = variants::fold(failures_of_variants(db, lane).await?, place);
    let to_unfold = folded.counted.iter().filter(|failure| failure.is_folded);
    let to_fold = folded.folded_away.iter().filter(|failure| !failure.is_folded);
    let changed: Vec<&VariantFailure> = to_unfold.chain(to_fold).collect();
    if !changed.is_empty() {
        sqlx::query!(
            "UPDATE open_failure o SET is_folded = NOT is_folded
            FROM unnest($1::integer[], $2::integer[], $3::integer[]) c (lane_id, file_id, test_id)
            WHERE (o.lane_id, o.file_id, o.test_id) = (c.lane_id, c.file_id, c.test_id)",
            &Vec::from_iter(changed.iter().map(|failure| failure.lane_id)),
            &Vec::from_iter(changed.iter().map(|failure| failure.file_id)),
            &Vec::from_iter(changed.iter().map(|failure| failure.test_id)),
        )
        .execute(db)
        .await?;
    }
    Ok(changed.iter().map(|failure| failure.lane_id).collect())
}

/// The open failures of the lane and of its other variants. A lane that has no other variant has
/// nothing to fold, so only those of its failures are read that must be unfolded.
async fn failures_of_variants(db: &mut Db, lane: LaneId) -> Result<Vec<VariantFailure>> {
    sqlx::query_as!(
        VariantFailure,
        r#"WITH variant AS (
            SELECT other.id, rank() OVER (ORDER BY other.variant), count(*) OVER () AS variants
            FROM lane own JOIN live_lane other USING (project_id, branch, target)
            WHERE own.id = $1 AND own.purpose = 'health'
                AND other.repository_id IS NOT DISTINCT FROM own.repository_id
        )
        SELECT lane_id, file_id, test_id, state AS "state: _", first_failed_at,
            rank AS "variant_rank!", is_folded
        FROM open_failure JOIN variant ON id = lane_id
        WHERE state <> 'gone' AND (variants > 1 OR is_folded)"#,
        lane.0
    )
    .fetch_all(db)
    .await
}

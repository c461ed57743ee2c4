//! CI may ask for a family and get whichever chip is free. Each chip has its own lane, but a test
//! that has since passed on another chip of the same pool is not left open.

use std::collections::BTreeSet;

use crate::{
    model::{LaneId, Outcome, RunId},
    store::{
        Db, Result, counts,
        results::outcomes::{Outcomes, TestKey},
    },
};

const RUNS_READ: i64 = 10;

/// Looks at the lane and its fellows. The caller holds the lock of their project.
pub(in crate::store) async fn close_recovered(db: &mut Db, lane: LaneId) -> Result<()> {
    let pool = lanes_of_pool(db, lane).await?;
    if pool.len() < 2 {
        return Ok(());
    }
    let open = sqlx::query!(
        "SELECT o.lane_id, file_id, test_id, ordered_at, ran_at
        FROM open_failure o JOIN run ON run.id = last_failed_run_id
        WHERE o.lane_id = ANY ($1) AND state <> 'gone'",
        &pool
    )
    .fetch_all(&mut *db)
    .await?;
    if open.is_empty() {
        return Ok(());
    }
    let runs = sqlx::query!(
        r#"SELECT run.id AS "id: RunId", ordered_at, ran_at FROM unnest($1::integer[]) lane (id)
        CROSS JOIN LATERAL (
            SELECT * FROM run WHERE lane_id = lane.id ORDER BY ordered_at DESC, ran_at DESC LIMIT $2
        ) run"#,
        &pool,
        RUNS_READ
    )
    .fetch_all(&mut *db)
    .await?;
    let keys = Vec::from_iter(open.iter().map(|row| TestKey::new(row.file_id, row.test_id)));
    let run_ids = Vec::from_iter(runs.iter().map(|run| run.id));
    let outcomes = Outcomes::load(db, &run_ids, Some(&keys)).await?;

    let recovered = open.iter().zip(&keys).filter(|(failure, key)| {
        let failed_at = (failure.ordered_at, failure.ran_at);
        let mut later = runs.iter().filter(|run| (run.ordered_at, run.ran_at) > failed_at);
        later.any(|run| outcomes.outcome(run.id, **key).is_some_and(Outcome::ended_in_pass))
    });
    let (lanes, tests): (Vec<i32>, Vec<i32>) =
        recovered.map(|(failure, _)| (failure.lane_id, failure.test_id)).unzip();
    sqlx::query!(
        "UPDATE open_failure SET state = 'gone'
        WHERE (lane_id, test_id) IN (SELECT * FROM unnest($1::integer[], $2::integer[]))",
        &lanes,
        &tests
    )
    .execute(&mut *db)
    .await?;
    for lane in BTreeSet::from_iter(lanes) {
        counts::refresh_lane(db, lane.into()).await?;
    }
    Ok(())
}

async fn lanes_of_pool(db: &mut Db, lane: LaneId) -> Result<Vec<i32>> {
    sqlx::query_scalar!(
        "SELECT other.id FROM lane own JOIN lane other USING (project_id, branch, variant, purpose)
        WHERE own.id = $1 AND own.pull_number IS NULL AND other.pull_number IS NULL
            AND (own.pool_target IS NOT NULL OR own.target LIKE '%X')
            AND other.repository_id IS NOT DISTINCT FROM own.repository_id
            AND coalesce(other.pool_target, other.target) = coalesce(own.pool_target, own.target)",
        lane.0
    )
    .fetch_all(db)
    .await
}

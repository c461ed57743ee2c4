//! Reads and writes a lane's rows of `open_failure`.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::timeline::Timeline;
use crate::{
    model::{FailureState, LaneId},
    store::{Db, Result, results::outcomes::TestKey},
    triage::streak::Streak,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Open {
    pub streak: Streak,
    pub state: FailureState,
    /// Why it has been skipped since.
    pub reason_id: Option<i32>,
}

pub async fn load(
    db: &mut Db,
    lane: LaneId,
    timeline: &Timeline,
) -> Result<HashMap<TestKey, Open>> {
    let rows = sqlx::query!(
        r#"SELECT file_id, test_id, state AS "state: FailureState", reason_id, last_passed_run_id,
                  first_failed_run_id, last_failed_run_id, last_seen_run_id, failed_otherwise_run_id
           FROM open_failure WHERE lane_id = $1"#,
        lane.0
    );
    let place = |run: i64| timeline.places.get(&run).copied();
    let stored = rows.fetch_all(db).await?.into_iter().filter_map(|row| {
        let streak = Streak {
            last_passed: row.last_passed_run_id.and_then(place),
            first_failed: place(row.first_failed_run_id)?,
            failed_otherwise: row.failed_otherwise_run_id.and_then(place),
            last_failed: place(row.last_failed_run_id)?,
            last_seen: place(row.last_seen_run_id)?,
        };
        Some((
            TestKey::new(row.file_id, row.test_id),
            Open { streak, state: row.state, reason_id: row.reason_id },
        ))
    });
    Ok(stored.collect())
}

pub async fn close(db: &mut Db, lane: LaneId, keys: impl Iterator<Item = &TestKey>) -> Result<()> {
    let tests = Vec::from_iter(keys.map(|key| key.test.0));
    if tests.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "DELETE FROM open_failure WHERE lane_id = $1 AND test_id IN (SELECT unnest($2::integer[]))",
        lane.0,
        &tests,
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn write(
    db: &mut Db,
    lane: LaneId,
    timeline: &Timeline,
    open: HashMap<TestKey, Open>,
) -> Result<()> {
    if open.is_empty() {
        return Ok(());
    }
    // Indexes take rows in their own order several times as fast.
    let open = BTreeMap::from_iter(open);
    let run_ids = |place: fn(&Streak) -> Option<usize>| -> Vec<Option<i64>> {
        open.values().map(|open| place(&open.streak).map(|place| timeline.ids[place].0)).collect()
    };
    let last_failed = |open: &Open| timeline.ids[open.streak.last_failed].0;
    let tests: Vec<i32> = open.keys().map(|key| key.test.0).collect();
    let causes = sqlx::query!(
        "SELECT run_id, test_id, cause_id FROM failure
        WHERE run_id = ANY ($1) AND test_id IN (SELECT unnest($2::integer[])) AND verdict IS NOT NULL",
        &Vec::from_iter(BTreeSet::from_iter(open.values().map(last_failed))),
        &tests
    );
    let causes = causes.fetch_all(&mut *db).await?.into_iter();
    let causes: HashMap<_, _> =
        causes.map(|row| ((row.run_id, row.test_id), row.cause_id)).collect();
    let causes: Vec<Option<i64>> = open
        .iter()
        .map(|(key, open)| causes.get(&(last_failed(open), key.test.0)).copied())
        .collect();
    sqlx::query!(
        "INSERT INTO open_failure (
            lane_id, cause_id, own_cause_id, file_id, test_id, state, first_failed_at, reason_id,
            last_passed_run_id, first_failed_run_id, last_failed_run_id, last_seen_run_id,
            failed_otherwise_run_id
        )
        SELECT $1, coalesce(merged.merged_into, o.cause), o.*
        FROM unnest(
            $11::bigint[], $2::integer[], $3::integer[], $4::text[], $5::timestamptz[], $6::integer[],
            $7::bigint[], $8::bigint[], $9::bigint[], $10::bigint[], $12::bigint[]
        ) o (cause)
        LEFT JOIN cause merged ON merged.id = o.cause AND merged.merged_into IS NOT NULL
        ON CONFLICT (lane_id, file_id, test_id) DO UPDATE SET
            own_cause_id = excluded.own_cause_id, cause_id = excluded.cause_id, state = excluded.state,
            first_failed_at = excluded.first_failed_at, reason_id = excluded.reason_id,
            last_passed_run_id = excluded.last_passed_run_id,
            first_failed_run_id = excluded.first_failed_run_id,
            last_failed_run_id = excluded.last_failed_run_id,
            last_seen_run_id = excluded.last_seen_run_id,
            failed_otherwise_run_id = excluded.failed_otherwise_run_id",
        lane.0,
        &open.keys().map(|key| key.file.0).collect::<Vec<_>>(),
        &tests,
        &open.values().map(|open| open.state.as_str()).collect::<Vec<_>>() as &[&str],
        &open.values().map(|open| timeline.marks[open.streak.first_failed].ran_at).collect::<Vec<_>>(),
        &open.values().map(|open| open.reason_id).collect::<Vec<_>>() as &[Option<i32>],
        &run_ids(|streak| streak.last_passed) as &[Option<i64>],
        &run_ids(|streak| Some(streak.first_failed)) as &[Option<i64>],
        &run_ids(|streak| Some(streak.last_failed)) as &[Option<i64>],
        &run_ids(|streak| Some(streak.last_seen)) as &[Option<i64>],
        &causes as &[Option<i64>],
        &run_ids(|streak| streak.failed_otherwise) as &[Option<i64>],
    )
    .execute(db)
    .await
    .map(drop)
}

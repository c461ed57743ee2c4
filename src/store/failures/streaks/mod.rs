//! Keeps `open_failure` true to a lane's history, in whatever order its runs arrive.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{pools, sightings};
use crate::{
    model::{FailureState, LaneId, Outcome, RunId},
    store::{
        Db, Result, counts,
        results::outcomes::{Outcomes, TestKey},
    },
    triage::{
        cadence,
        streak::{RunMark, Search, Streak, Update},
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Open {
    streak: Streak,
    reason_id: Option<i32>,
}

/// A lane's runs, oldest first.
struct Timeline {
    ids: Vec<RunId>,
    marks: Vec<RunMark>,
    places: HashMap<i64, usize>,
}

impl Timeline {
    async fn load(db: &mut Db, lane: LaneId) -> Result<Self> {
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

/// Takes in a run that is new or has grown. Only tests that are open, or that failed in it, can
/// change, and most of those without a look at any other run.
pub async fn update(db: &mut Db, lane: LaneId, run: RunId, outcomes: &Outcomes) -> Result<()> {
    let timeline = Timeline::load(db, lane).await?;
    let place = timeline.places[&run.0];
    let stored = load_stored(db, lane, &timeline).await?;
    let failed_here = |key: &TestKey| outcomes.outcome(run, *key) == Some(Outcome::Failed);
    let mut to_search: Vec<TestKey> = outcomes
        .tests_with_failures(run)
        .filter(|key| !stored.contains_key(key) && failed_here(key))
        .collect();
    let mut open = HashMap::default();
    for (&key, &(before, _)) in &stored {
        let Some(here) = outcomes.get(run, key) else {
            open.insert(key, before);
            continue;
        };
        match before.streak.with(place, here.outcome) {
            Update::Open(streak) => {
                let reason_id =
                    if streak.last_seen == place { here.reason_id } else { before.reason_id };
                open.insert(key, Open { streak, reason_id });
            }
            Update::Fixed => {}
            Update::Unknown => to_search.push(key),
        }
    }
    open.extend(search(db, &timeline, to_search).await?);
    // Most lanes are green and stay so, which leaves nothing to write or count.
    if stored.is_empty() && open.is_empty() {
        return pools::close_recovered(db, lane).await;
    }

    let closed: Vec<TestKey> =
        stored.keys().filter(|key| !open.contains_key(key)).copied().collect();
    if !closed.is_empty() {
        sqlx::query!(
            "DELETE FROM open_failure WHERE lane_id = $1 AND test_id IN (SELECT unnest($2::integer[]))",
            lane.0,
            &closed.iter().map(|key| key.test.0).collect::<Vec<_>>(),
        )
        .execute(&mut *db)
        .await?;
    }
    // Another report may now be the one that explains a failure in this run.
    open.retain(|key, now| {
        let is_same = stored.get(key) == Some(&(*now, now.streak.state(&timeline.marks)));
        !is_same || (now.streak.last_failed == place && outcomes.is_shared(run, key.file))
    });
    write(db, lane, &timeline, open).await?;
    counts::refresh_lane(db, lane).await?;
    pools::close_recovered(db, lane).await
}

/// Works a lane's open failures out from nothing.
pub async fn rebuild(db: &mut Db, lane: LaneId) -> Result<()> {
    let timeline = Timeline::load(db, lane).await?;
    sightings::forget_stale(db, lane).await?;
    let ever_failed = sqlx::query!(
        "WITH cleared AS (DELETE FROM open_failure WHERE lane_id = $1)
         SELECT DISTINCT file_id, test_id FROM run JOIN failure ON failure.run_id = run.id
         WHERE run.lane_id = $1 AND verdict = 'failed'",
        lane.0
    );
    let tests = ever_failed
        .fetch_all(&mut *db)
        .await?
        .into_iter()
        .map(|row| TestKey::new(row.file_id, row.test_id));
    let open = search(db, &timeline, tests.collect()).await?;
    write(db, lane, &timeline, open).await?;
    counts::refresh_lane(db, lane).await?;
    pools::close_recovered(db, lane).await
}

async fn load_stored(
    db: &mut Db,
    lane: LaneId,
    timeline: &Timeline,
) -> Result<HashMap<TestKey, (Open, FailureState)>> {
    let rows = sqlx::query!(
        r#"SELECT file_id, test_id, state AS "state: FailureState", reason_id, last_passed_run_id,
                  first_failed_run_id, last_failed_run_id, last_seen_run_id
           FROM open_failure WHERE lane_id = $1"#,
        lane.0
    );
    let place = |run: i64| timeline.places.get(&run).copied();
    let stored = rows.fetch_all(db).await?.into_iter().filter_map(|row| {
        let streak = Streak {
            last_passed: row.last_passed_run_id.and_then(place),
            first_failed: place(row.first_failed_run_id)?,
            last_failed: place(row.last_failed_run_id)?,
            last_seen: place(row.last_seen_run_id)?,
        };
        Some((
            TestKey::new(row.file_id, row.test_id),
            (Open { streak, reason_id: row.reason_id }, row.state),
        ))
    });
    Ok(stored.collect())
}

/// Goes back from the newest run, in ever larger steps, until each test has passed.
async fn search(
    db: &mut Db,
    timeline: &Timeline,
    mut pending: Vec<TestKey>,
) -> Result<HashMap<TestKey, Open>> {
    let mut searches: HashMap<TestKey, (Search, Option<i32>)> = HashMap::default();
    let (mut end, mut step) = (timeline.ids.len(), 2);
    while end > 0 && !pending.is_empty() {
        let start = end.saturating_sub(step);
        let outcomes = Outcomes::load(db, &timeline.ids[start..end], Some(&pending)).await?;
        for &key in &pending {
            for place in (start..end).rev() {
                if let Some(found) = outcomes.get(timeline.ids[place], key) {
                    let (search, _) =
                        searches.entry(key).or_insert((Search::default(), found.reason_id));
                    search.see(place, found.outcome);
                }
            }
        }
        pending.retain(|key| !searches.get(key).is_some_and(|(search, _)| search.is_done()));
        (end, step) = (start, (step * 4).min(256));
    }
    let found = searches.into_iter();
    Ok(found
        .filter_map(|(key, (search, reason_id))| {
            Some((key, Open { streak: search.streak()?, reason_id }))
        })
        .collect())
}

async fn write(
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
            last_passed_run_id, first_failed_run_id, last_failed_run_id, last_seen_run_id
        )
        SELECT $1, coalesce(merged.merged_into, o.cause), o.*
        FROM unnest(
            $11::bigint[], $2::integer[], $3::integer[], $4::text[], $5::timestamptz[], $6::integer[],
            $7::bigint[], $8::bigint[], $9::bigint[], $10::bigint[]
        ) o (cause, file, test, state, first_failed_at, reason, last_passed, first_failed, last_failed, last_seen)
        LEFT JOIN cause merged ON merged.id = o.cause AND merged.merged_into IS NOT NULL
        ON CONFLICT (lane_id, file_id, test_id) DO UPDATE SET
            own_cause_id = excluded.own_cause_id, cause_id = excluded.cause_id, state = excluded.state,
            first_failed_at = excluded.first_failed_at, reason_id = excluded.reason_id,
            last_passed_run_id = excluded.last_passed_run_id,
            first_failed_run_id = excluded.first_failed_run_id,
            last_failed_run_id = excluded.last_failed_run_id,
            last_seen_run_id = excluded.last_seen_run_id",
        lane.0,
        &open.keys().map(|key| key.file.0).collect::<Vec<_>>(),
        &tests,
        &open.values().map(|open| open.streak.state(&timeline.marks).as_str()).collect::<Vec<_>>() as &[&str],
        &open.values().map(|open| timeline.marks[open.streak.first_failed].ran_at).collect::<Vec<_>>(),
        &open.values().map(|open| open.reason_id).collect::<Vec<_>>() as &[Option<i32>],
        &run_ids(|streak| streak.last_passed) as &[Option<i64>],
        &run_ids(|streak| Some(streak.first_failed)) as &[Option<i64>],
        &run_ids(|streak| Some(streak.last_failed)) as &[Option<i64>],
        &run_ids(|streak| Some(streak.last_seen)) as &[Option<i64>],
        &causes as &[Option<i64>],
    )
    .execute(db)
    .await
    .map(drop)
}

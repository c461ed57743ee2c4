//! Keeps `open_failure` true to a lane's history, in whatever order its runs arrive.

mod one_offs;
mod rows;
mod timeline;

use foldhash::HashMap;

use self::{rows::Open, timeline::Timeline};
use super::{pools, sightings};
use crate::{
    model::{CauseId, FailureState, LaneId, Outcome, RunId, TestId},
    store::{
        Db, Result, counts,
        results::outcomes::{Outcomes, TestKey},
    },
    triage::streak::{Search, Update},
};

type OpenFailures = HashMap<TestKey, Open>;

/// Takes in a run that is new or has grown. Only tests that are open, or that failed in it, can
/// change, and most of those without a look at any other run.
pub async fn update(db: &mut Db, lane: LaneId, run: RunId, outcomes: &Outcomes) -> Result<()> {
    let timeline = Timeline::load(db, lane).await?;
    let place = timeline.places[&run.0];
    let stored = rows::load(db, lane, &timeline).await?;
    let failed_here = |key: &TestKey| outcomes.outcome(run, *key) == Some(Outcome::Failed);
    let mut to_search: Vec<TestKey> = outcomes
        .tests_with_failures(run)
        .filter(|key| !stored.contains_key(key) && failed_here(key))
        .collect();
    let mut open = HashMap::default();
    for (&key, &before) in &stored {
        let here = outcomes.get(run, key);
        let update = match here {
            // What a quiet run shows depends on the runs around it.
            _ if outcomes.coverage(run, key).is_quiet() => Update::Unknown,
            Some(here) => before.streak.with(place, here.outcome),
            None => Update::Open(before.streak),
        };
        match update {
            Update::Open(streak) => {
                let newest = here.filter(|_| streak.last_seen == place);
                let reason_id = newest.map_or(before.reason_id, |here| here.reason_id);
                open.insert(key, Open { streak, reason_id, ..before });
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
    rows::close(db, lane, stored.keys().filter(|key| !open.contains_key(key))).await?;
    judge(db, lane, &timeline, &mut open).await?;
    // Another report may now be the one that explains a failure in this run.
    open.retain(|key, now| {
        let is_same = stored.get(key) == Some(now);
        !is_same || (now.streak.last_failed == place && outcomes.is_shared(run, key.file))
    });
    save(db, lane, &timeline, open).await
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
    let ever_failed = ever_failed.fetch_all(&mut *db).await?;
    let tests = ever_failed.into_iter().map(|row| TestKey::new(row.file_id, row.test_id));
    let mut open = search(db, &timeline, tests.collect()).await?;
    judge(db, lane, &timeline, &mut open).await?;
    save(db, lane, &timeline, open).await
}

/// After a change to which causes count as one.
pub(in crate::store) async fn date_afresh(db: &mut Db, lane: LaneId) -> Result<()> {
    let timeline = Timeline::load(db, lane).await?;
    let stored = rows::load(db, lane, &timeline).await?;
    let mut open = stored.clone();
    judge(db, lane, &timeline, &mut open).await?;
    open.retain(|key, now| stored.get(key) != Some(now));
    save(db, lane, &timeline, open).await
}

async fn save(db: &mut Db, lane: LaneId, timeline: &Timeline, changed: OpenFailures) -> Result<()> {
    rows::write(db, lane, timeline, changed).await?;
    counts::refresh_lane(db, lane).await?;
    pools::close_recovered(db, lane).await
}

/// Gives each failure its date and its state.
async fn judge(
    db: &mut Db,
    lane: LaneId,
    timeline: &Timeline,
    open: &mut OpenFailures,
) -> Result<()> {
    let failures = failures_of_several_causes(db, lane, timeline, open).await?;
    for (key, one) in open.iter_mut() {
        if let Some(failures) = failures.get(&key.test) {
            one.streak = one.streak.dated(failures);
        }
        let stays_gone =
            one.state == FailureState::Gone && one.streak.is_one_off(timeline.ids.len());
        if !stays_gone {
            one.state = one.streak.state(&timeline.marks);
        }
    }
    one_offs::retire_renamed(db, timeline, open).await
}

/// Each with its run's place. Few tests have had more than one cause, so few need their past read.
async fn failures_of_several_causes(
    db: &mut Db,
    lane: LaneId,
    timeline: &Timeline,
    open: &OpenFailures,
) -> Result<HashMap<TestId, Vec<(usize, CauseId)>>> {
    let tests = sqlx::query!(
        "SELECT file_id, test_id FROM sighting WHERE lane_id = $1 GROUP BY 1, 2 HAVING count(*) > 1",
        lane.0
    );
    let tests = tests.fetch_all(&mut *db).await?.into_iter();
    let keys = tests.map(|row| TestKey::new(row.file_id, row.test_id));
    let streaks = Vec::from_iter(keys.filter_map(|key| Some((key.test, open.get(&key)?.streak))));
    let mut failures: HashMap<TestId, Vec<_>> = HashMap::default();
    let Some(earliest) = streaks.iter().map(|(_, streak)| streak.last_passed).min() else {
        return Ok(failures);
    };
    let rows = sqlx::query!(
        r#"SELECT run_id, test_id, coalesce(merged_into, cause_id) AS "cause!: CauseId"
        FROM failure JOIN cause ON cause.id = cause_id
        WHERE test_id IN (SELECT unnest($1::integer[])) AND run_id = ANY ($2) AND verdict = 'failed'"#,
        &Vec::from_iter(streaks.iter().map(|(test, _)| test.0)),
        &timeline.ids[earliest.unwrap_or(0)..] as &[RunId],
    );
    for row in rows.fetch_all(db).await? {
        let failure = (timeline.places[&row.run_id], row.cause);
        failures.entry(row.test_id.into()).or_default().push(failure);
    }
    Ok(failures)
}

/// Goes back from the newest run, in ever larger steps, until each test has passed.
async fn search(db: &mut Db, timeline: &Timeline, tests: Vec<TestKey>) -> Result<OpenFailures> {
    struct Pending {
        key: TestKey,
        search: Search,
        /// That of its newest result, once there is one.
        reason_id: Option<Option<i32>>,
    }
    let begin = |key| Pending { key, search: Search::default(), reason_id: None };
    let mut pending = Vec::from_iter(tests.into_iter().map(begin));
    let mut done = Vec::new();
    let (mut end, mut step) = (timeline.ids.len(), 2);
    while end > 0 && !pending.is_empty() {
        let start = end.saturating_sub(step);
        let keys = Vec::from_iter(pending.iter().map(|one| one.key));
        let outcomes = Outcomes::load(db, &timeline.ids[start..end], Some(&keys)).await?;
        for one in &mut pending {
            for place in (start..end).rev() {
                let run = timeline.ids[place];
                let found = outcomes.get(run, one.key);
                one.reason_id = one.reason_id.or(found.map(|found| found.reason_id));
                one.search.see(
                    place,
                    found.map(|found| found.outcome),
                    outcomes.coverage(run, one.key),
                );
            }
        }
        done.extend(pending.extract_if(.., |one| one.search.is_done()));
        (end, step) = (start, (step * 4).min(256));
    }
    let open = |one: Pending| {
        let streak = one.search.streak()?;
        let state = streak.state(&timeline.marks);
        Some((one.key, Open { streak, reason_id: one.reason_id.flatten(), state }))
    };
    Ok(done.into_iter().chain(pending).filter_map(open).collect())
}

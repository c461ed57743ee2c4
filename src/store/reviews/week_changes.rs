//! What became of one branch's tests on one target in a week, with its variants folded together.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::week_lanes::LaneWeek;
use crate::{
    model::{CauseId, LaneId, RunId, TestId, Time},
    store::{
        Db, Result,
        caches::{Question, memo},
        results::outcomes::{Outcomes, TestKey},
    },
    triage::diff::Change,
};

const EXAMPLES: usize = 5;

/// A test that has changed, with the variant that shows it.
pub struct Changed<'a> {
    pub change: Change,
    pub lane: &'a LaneWeek,
    pub reason: Option<i32>,
}

/// Tests with something in common.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub tests: i64,
    pub examples: Vec<(LaneId, TestId)>,
}

impl Tally {
    fn count(&mut self, lane: LaneId, test: TestId) {
        self.tests += 1;
        self.examples.extend((self.examples.len() < EXAMPLES).then_some((lane, test)));
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct WeekChanges {
    /// In the order of `Change::ALL`.
    pub counts: [i64; 5],
    /// The new failures by their own cause.
    pub causes: BTreeMap<CauseId, Tally>,
    /// By the id of the reason, or 0.
    pub lost: BTreeMap<i32, Tally>,
    pub regained: BTreeMap<i32, Tally>,
    /// The tests that were not run, by file.
    pub absent: BTreeMap<i32, Tally>,
}

pub struct Moves<'a> {
    pub outcomes: Outcomes,
    /// Sorted by key.
    pub changed: Vec<(TestKey, Changed<'a>)>,
    /// Skipped before and run now, with the lane and the old reason.
    regained: BTreeMap<TestKey, (LaneId, Option<i32>)>,
}

pub async fn moves<'a>(db: &mut Db, variants: &'a [LaneWeek]) -> Result<Moves<'a>> {
    let runs: Vec<RunId> = variants
        .iter()
        .flat_map(|lane| lane.before.iter().chain([&lane.after]))
        .map(|run| run.id)
        .collect();
    let mut moves = Moves {
        outcomes: Outcomes::load(db, &runs, None).await?,
        changed: Vec::new(),
        regained: BTreeMap::new(),
    };
    for lane in variants {
        for (key, [before, after]) in
            moves.outcomes.that_may_differ(lane.before[0].id, lane.after.id)
        {
            // A shard that was lost a week ago does not make its old failures new.
            let earlier =
                || lane.before[1..].iter().find_map(|run| moves.outcomes.get(run.id, key));
            let before = before.or_else(|| after.and_then(|_| earlier()));
            if let Some((before, _)) = before
                .zip(after)
                .filter(|(before, after)| !before.outcome.ran() && after.outcome.ran())
            {
                moves.regained.insert(key, (lane.id, before.reason_id));
            }
            let change = Change::between(
                before.map(|found| found.outcome),
                after.map(|found| found.outcome),
            );
            let reason = after.and_then(|found| found.reason_id);
            moves.changed.extend(change.map(|change| (key, Changed { change, lane, reason })));
        }
    }
    // A test that has long failed in one variant is not new because another has joined it.
    moves.changed.sort_by_key(|(key, one)| (*key, one.change != Change::StillFailing, one.change));
    moves.changed.dedup_by_key(|(key, _)| *key);
    Ok(moves)
}

#[derive(Hash)]
struct ChangesBetween {
    /// Each with its revision.
    runs: Vec<(RunId, i32)>,
    causes_version: i32,
}

impl Question for ChangesBetween {
    type Answer = WeekChanges;
}

pub async fn summed(db: &mut Db, variants: &[LaneWeek]) -> Result<WeekChanges> {
    let runs = variants.iter().flat_map(|lane| lane.before.iter().chain([&lane.after]));
    let question = ChangesBetween {
        runs: runs.map(|run| (run.id, run.revision)).collect(),
        causes_version: crate::recognize::causes::VERSION,
    };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let Moves { changed, regained, .. } = moves(db, variants).await?;
    let causes = sqlx::query!(
        "SELECT run_id, test_id, cause_id FROM failure WHERE run_id = ANY ($1) AND verdict = 'failed'",
        &variants.iter().map(|lane| lane.after.id.0).collect::<Vec<_>>()
    );
    let causes: HashMap<_, _> = causes
        .fetch_all(&mut *db)
        .await?
        .into_iter()
        .map(|row| ((row.run_id, row.test_id), CauseId(row.cause_id)))
        .collect();
    let mut summed = WeekChanges::default();
    for (key, Changed { change, lane, reason }) in changed {
        summed.counts[change as usize] += 1;
        let tally = match change {
            Change::NewFailures => causes
                .get(&(lane.after.id.0, key.test.0))
                .map(|cause| summed.causes.entry(*cause).or_default()),
            Change::NewlySkipped => Some(summed.lost.entry(reason.unwrap_or(0)).or_default()),
            Change::NotRun => Some(summed.absent.entry(key.file.0).or_default()),
            Change::StillFailing | Change::Fixed => None,
        };
        if let Some(tally) = tally {
            tally.count(lane.id, key.test);
        }
    }
    for (key, (lane, reason)) in regained {
        summed.regained.entry(reason.unwrap_or(0)).or_default().count(lane, key.test);
    }
    memo::put(db, &question, &summed).await?;
    Ok(summed)
}

pub struct CauseFacts {
    pub own: CauseId,
    /// The cause that it counts under.
    pub id: CauseId,
    pub title: String,
    /// It failed so before the week, and passed in between.
    pub is_back: bool,
    pub tickets: Vec<String>,
}

/// Each example is a cause with a lane and test in which it is a new failure.
pub async fn cause_facts(
    db: &mut Db,
    examples: &[(CauseId, LaneId, TestId)],
    start: Time,
) -> Result<Vec<CauseFacts>> {
    sqlx::query_as!(
        CauseFacts,
        r#"SELECT own.id AS own, head.id, head.title,
            bool_or(CASE WHEN earlier.at IS NULL THEN false ELSE EXISTS (
                SELECT FROM (SELECT id, ordered_at FROM run WHERE lane_id = e.lane_id AND ran_at < $4 ORDER BY ordered_at DESC LIMIT 1) last
                JOIN report_file rf ON rf.run_id = last.id AND rf.file_id = earlier.file_id JOIN result_set s ON s.id = rf.set_id
                WHERE earlier.at < last.ordered_at AND e.test_id = ANY (s.ran)
            ) END) AS "is_back!",
            array_remove(array_agg(DISTINCT issue.ticket), NULL) || array_remove(array_agg(DISTINCT t.key), NULL) AS "tickets!"
        FROM unnest($1::bigint[], $2::integer[], $3::integer[]) e (cause_id, lane_id, test_id)
        JOIN cause own ON own.id = e.cause_id JOIN cause head ON head.id = coalesce(own.merged_into, own.id)
        LEFT JOIN LATERAL (
            SELECT f.file_id, run.ordered_at AS at
            FROM (SELECT run_id, file_id FROM failure WHERE (test_id, cause_id, verdict) = (e.test_id, e.cause_id, 'failed') OFFSET 0) f
            CROSS JOIN LATERAL (SELECT ordered_at FROM run WHERE id = f.run_id AND lane_id = e.lane_id AND ran_at < $4 OFFSET 0) run
            ORDER BY run.ordered_at LIMIT 1
        ) earlier ON true
        LEFT JOIN issue_sighting s ON (s.lane_id, s.test_id, s.cause_id) = (e.lane_id, e.test_id, e.cause_id)
        LEFT JOIN known_issue issue ON issue.id = s.issue_id
        LEFT JOIN (skip_test st JOIN skip_lane sl USING (skip_id) JOIN skip_ticket t USING (skip_id))
            ON (st.test_id, sl.lane_id) = (e.test_id, e.lane_id)
        GROUP BY own.id, head.id"#,
        &examples.iter().map(|one| one.0.0).collect::<Vec<_>>(), &examples.iter().map(|one| one.1.0).collect::<Vec<_>>(), &examples.iter().map(|one| one.2.0).collect::<Vec<_>>(), start,
    ).fetch_all(db).await
}

//! Reads the results at the two ends of a week, and keeps the sums of what changed.

use foldhash::HashMap;

use crate::{
    model::{CauseId, LaneId, RunId, TestId},
    recognize,
    store::{
        Db, Result,
        caches::{Question, memo},
        results::outcomes::{Outcomes, Settled},
    },
    triage::{
        week_changes::{LaneTest, RunResult, TestChanges, WeekChanges},
        week_lanes::LaneWeek,
    },
};

/// The tests that changed, and the results from which that was told.
pub struct ComparedTests {
    pub changes: TestChanges,
    pub outcomes: Outcomes,
}

/// `variants` are the lanes of one branch on one target.
pub async fn compare(db: &mut Db, variants: &[LaneWeek]) -> Result<ComparedTests> {
    let runs = variants.iter().flat_map(|lane| lane.runs.all());
    let run_ids = Vec::from_iter(runs.map(|run| run.id));
    let outcomes = Outcomes::load(db, &run_ids, None).await?;
    let result = |found: Settled| RunResult { outcome: found.outcome, reason_id: found.reason_id };
    let mut changes = TestChanges::default();
    for LaneWeek { id, runs, .. } in variants {
        for (key, [before, after]) in outcomes.that_may_differ(runs.before.id, runs.after.id) {
            let place = LaneTest { lane: *id, file: key.file, test: key.test };
            let earlier = || runs.earlier.iter().find_map(|run| outcomes.get(run.id, key));
            changes.compare(place, before.map(result), after.map(result), || earlier().map(result));
        }
    }
    changes.fold_variants();
    Ok(ComparedTests { changes, outcomes })
}

#[derive(Hash)]
struct ChangesBetween {
    /// For each variant its runs in order, each with its revision.
    runs: Vec<Vec<(RunId, i32)>>,
    causes_version: i32,
}

impl Question for ChangesBetween {
    type Answer = WeekChanges;
}

pub async fn summed(db: &mut Db, variants: &[LaneWeek]) -> Result<WeekChanges> {
    let revisions = |lane: &LaneWeek| lane.runs.all().map(|run| (run.id, run.revision)).collect();
    let question = ChangesBetween {
        runs: variants.iter().map(revisions).collect(),
        causes_version: recognize::causes::VERSION,
    };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let ComparedTests { changes, .. } = compare(db, variants).await?;
    let causes = causes_at_end(db, variants).await?;
    let summed = changes.sum(|place| causes.get(&(place.lane, place.test)).copied());
    memo::put(db, &question, &summed).await?;
    Ok(summed)
}

async fn causes_at_end(
    db: &mut Db,
    variants: &[LaneWeek],
) -> Result<HashMap<(LaneId, TestId), CauseId>> {
    let lane_of_run: HashMap<i64, LaneId> =
        variants.iter().map(|lane| (lane.runs.after.id.0, lane.id)).collect();
    let rows = sqlx::query!(
        "SELECT run_id, test_id, cause_id FROM failure
        WHERE run_id = ANY ($1) AND verdict = 'failed'",
        &Vec::from_iter(lane_of_run.keys().copied())
    )
    .fetch_all(db)
    .await?;
    let causes = rows.into_iter().map(|row| {
        let place = (lane_of_run[&row.run_id], TestId(row.test_id));
        (place, CauseId(row.cause_id))
    });
    Ok(causes.collect())
}

//! Reads the results at the two ends of a week, and keeps the sums of what changed.

use crate::{
    model::RunId,
    recognize,
    store::{
        Db, Result,
        caches::{Question, memo},
        results::{
            outcomes::{Outcomes, Settled},
            tests,
        },
    },
    triage::{
        week_changes::{LaneTest, RunResult, TestChanges, WeekChanges},
        week_lanes::LaneWeek,
    },
};

const MAX_SORTED_BY_NAME: usize = 10_000;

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
    let result = |found: Settled| RunResult { ended: found.ended(), reason_id: found.reason_id };
    let mut changes = TestChanges::default();
    for LaneWeek { id, runs, .. } in variants {
        outcomes.compare(runs.before.id, runs.after.id, |key, [before, after]| {
            let place = LaneTest { lane: *id, file: key.file, test: key.test };
            let earlier = || runs.earlier.iter().find_map(|run| outcomes.get(run.id, key));
            changes.compare(place, before.map(result), after.map(result), || earlier().map(result));
        });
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

impl ChangesBetween {
    fn of(variants: &[LaneWeek]) -> Self {
        let revisions =
            |lane: &LaneWeek| lane.runs.all().map(|run| (run.id, run.revision)).collect();
        Self {
            runs: variants.iter().map(revisions).collect(),
            causes_version: recognize::causes::VERSION,
        }
    }
}

/// How many results have to be read for those weeks of which nothing has been summed yet.
pub async fn unread_results(db: &mut Db, weeks: &[Vec<LaneWeek>]) -> Result<i64> {
    let questions_of = |week: &[LaneWeek]| {
        Vec::from_iter(week.chunk_by(LaneWeek::is_variant_of).map(ChangesBetween::of))
    };
    let mut runs = Vec::new();
    for week in weeks.iter().filter(|week| !week.is_empty()) {
        if !memo::has_any(db, &questions_of(week)).await? {
            runs.extend(week.iter().flat_map(|lane| lane.runs.all()).map(|run| run.id));
        }
    }
    if runs.is_empty() {
        return Ok(0);
    }
    let results = sqlx::query_scalar!(
        "SELECT sum(passed::bigint + failed + flaky + skipped + xfailed - unnamed)::bigint
         FROM run WHERE id = ANY ($1)",
        &runs as &[RunId]
    );
    Ok(results.fetch_one(db).await?.unwrap_or(0))
}

pub async fn summed(db: &mut Db, variants: &[LaneWeek]) -> Result<WeekChanges> {
    let question = ChangesBetween::of(variants);
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let ComparedTests { changes, .. } = compare(db, variants).await?;
    // Ids depend on the order in which reports came, and names do not.
    let mut examples = changes.possible_examples();
    if examples.len() > MAX_SORTED_BY_NAME {
        examples.clear();
    }
    let names = tests::names(db, &examples).await?;
    let summed = changes.sum(|test| (names.get(&test), test));
    memo::put(db, &question, &summed).await?;
    Ok(summed)
}

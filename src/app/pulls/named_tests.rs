//! The tests that a pull request names, and how they have done since it landed.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{LiveLane, Result, Window},
    model::{LaneId, PullBrief, PullState, RunId, Target, TestId, TestName},
    store::{
        Db,
        pulls::named_tests,
        results::{outcomes::TestKey, tests},
        skips::details,
    },
    triage::pulls::{claim::Claim, state},
};

const TESTS_SHOWN: Window = Window { offset: 0, limit: 60 };

#[derive(Debug, Serialize, JsonSchema)]
pub struct NamedTest {
    pub id: TestId,
    pub test: TestName,
    /// For each target of the branch. Empty until the pull request has landed.
    pub targets: Vec<SinceLanding>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Since")]
pub struct SinceLanding {
    pub target: Target,
    pub state: Claim,
    pub run: Option<RunId>,
}

/// Those that any pull request of its change names. `base` are the lanes of its branch, by target.
pub async fn of_pull(db: &mut Db, pull: &PullBrief, base: &[LiveLane]) -> Result<Vec<NamedTest>> {
    let all_keys = named_tests::of_change(db, pull.id).await?;
    let shown = tests::named(db, &all_keys, TESTS_SHOWN).await?;
    let keys: Vec<TestKey> = shown.iter().map(|(key, _)| *key).collect();

    let lanes = if pull.state == PullState::Landed { base } else { &[] };
    let lane_ids: Vec<LaneId> = lanes.iter().map(|lane| lane.id).collect();
    let mut targets: Vec<&Target> = lanes.iter().map(|lane| &lane.target).collect();
    targets.dedup();
    let since = pull.landed_at.or(pull.closed_at).map(state::in_branch_from);
    let last_runs = details::last_outcomes(db, &lane_ids, &keys, since).await?;

    let since_landing = |test: TestId, target: &Target| {
        let last = last_runs.get(&(test, target.clone())).filter(|last| last.outcome.ran());
        SinceLanding {
            target: target.clone(),
            state: Claim::of(last.map(|last| last.outcome)),
            run: last.map(|last| last.run),
        }
    };
    let named = shown.into_iter().map(|(key, test)| NamedTest {
        id: key.test,
        test,
        targets: targets.iter().map(|target| since_landing(key.test, target)).collect(),
    });
    Ok(named.collect())
}

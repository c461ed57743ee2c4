//! What changed in the latest runs of a branch on one target, each against the run before it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    app::{App, Error, LiveLane, Result, Window},
    model::{RunId, Target, TestName},
    store::results::{diffs::Diff, lanes, runs, tests},
    triage::diff::Change,
};

const MAX_LANES_SUGGESTED: usize = 12;

pub struct LaneChoice<'a> {
    pub project: &'a str,
    pub target: &'a Target,
    /// `None`: the first that has runs on the target, which is the default branch if that has any.
    pub branch: Option<&'a str>,
    /// `None`: all.
    pub variant: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Changes {
    pub runs: Vec<ComparedRuns>,
    #[serde(flatten)]
    pub tests: BTreeMap<Change, Vec<TestName>>,
}

#[derive(Serialize)]
pub struct ComparedRuns {
    pub branch: String,
    pub variant: String,
    pub before: Option<RunId>,
    pub after: RunId,
}

pub async fn of(app: &App, choice: &LaneChoice<'_>) -> Result<Changes> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, Some(choice.project)).await?;
    let mut compared = Vec::new();
    let mut diffs = Vec::new();
    for lane in choose(lanes, choice)? {
        let after = lane.latest_run;
        let before = runs::neighbours(&mut db, after).await?.earlier;
        if let Some(before) = before {
            let diff = Diff::load(&mut db, before, after).await?;
            diffs.push(diff);
        }
        compared.push(ComparedRuns { branch: lane.branch, variant: lane.variant, before, after });
    }
    let diff = Diff::folded(&diffs);
    let mut by_change = BTreeMap::new();
    for change in Change::ALL {
        let named = tests::named(&mut db, diff.tests(change), Window::ALL).await?;
        by_change.insert(change, named.into_iter().map(|(_, name)| name).collect());
    }
    Ok(Changes { runs: compared, tests: by_change })
}

fn choose(lanes: Vec<LiveLane>, choice: &LaneChoice<'_>) -> Result<Vec<LiveLane>> {
    let LaneChoice { project, target, branch, variant } = *choice;
    let first_on_target = lanes.iter().find(|lane| lane.target == *target);
    let branch = branch.or(first_on_target.map(|lane| lane.branch.as_str()));
    let is_chosen = |lane: &&LiveLane| {
        lane.target == *target
            && branch == Some(lane.branch.as_str())
            && variant.is_none_or(|variant| variant == lane.variant)
    };
    let chosen: Vec<LiveLane> = lanes.iter().filter(is_chosen).cloned().collect();
    if chosen.is_empty() {
        let known: Vec<String> = lanes.iter().take(MAX_LANES_SUGGESTED).map(describe).collect();
        let known = known.join(", ");
        let problem = format!("{project} has no such runs on {target}; it has runs of: {known}");
        return Err(Error::NotFound(problem));
    }
    Ok(chosen)
}

fn describe(lane: &LiveLane) -> String {
    format!("{} {} {}", lane.target, lane.branch, lane.variant).trim().to_owned()
}

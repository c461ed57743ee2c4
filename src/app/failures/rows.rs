//! Open failures as table rows, each with how the same test fares on the other targets.

use std::collections::BTreeMap;

pub use crate::store::{failures::open_failures::OpenFailure, skips::hiding::SkipBrief};
use crate::{
    app::{LiveLane, Result},
    config::Config,
    model::{Outcome, RunId, Target, text::error_line},
    store::{
        Db,
        ci::report_jobs,
        results::{
            lanes::NO_REPOSITORY,
            outcomes::{Outcomes, Settled},
        },
    },
};

pub struct FailureRow {
    pub failure: OpenFailure,
    /// The start of its message, unless the row above has the same.
    pub message: Option<String>,
    /// Set where another repository of its project has a branch of the same name.
    pub repository: Option<String>,
    /// The newest outcome on each other target of the branch that has a result for the test.
    pub elsewhere: Vec<(Target, Outcome)>,
}

pub async fn build(
    db: &mut Db,
    config: &Config,
    lanes: &[LiveLane],
    failures: Vec<OpenFailure>,
) -> Result<Vec<FailureRow>> {
    let runs: Vec<RunId> = failures
        .iter()
        .flat_map(|failure| other_targets(lanes, failure))
        .map(|lane| lane.latest_run)
        .collect();
    let tests: Vec<_> = failures.iter().map(|failure| failure.key).collect();
    let outcomes = Outcomes::load(db, &runs, Some(&tests)).await?;

    let on_other_targets =
        Vec::from_iter(failures.iter().map(|failure| results_elsewhere(lanes, &outcomes, failure)));
    let reports = on_other_targets.iter().flatten().map(|(_, result)| result.report_id);
    let jobs = report_jobs::by_report(db, reports.collect()).await?;
    let had_right_chip = |result: &Settled| {
        jobs.get(&result.report_id).is_none_or(|job| !job.had_wrong_chip(&config.targets))
    };

    let mut rows: Vec<FailureRow> = Vec::new();
    for (failure, mut results) in failures.into_iter().zip(on_other_targets) {
        results.retain(|(_, result)| had_right_chip(result));
        let mut elsewhere = worst_by_target(results);
        elsewhere.sort_by_cached_key(|(target, _)| config.targets.sort_key(target));
        let message = error_line(&failure.message);
        let is_repeat = rows.last().is_some_and(|above| {
            above.failure.cause == failure.cause && error_line(&above.failure.message) == message
        });
        let message = if is_repeat { None } else { Some(message) };
        let repository = telling_repository(lanes, &failure);
        rows.push(FailureRow { failure, message, repository, elsewhere });
    }
    Ok(rows)
}

fn telling_repository(lanes: &[LiveLane], failure: &OpenFailure) -> Option<String> {
    let has_namesake = lanes.iter().any(|lane| {
        (&lane.project, &lane.branch) == (&failure.project, &failure.branch)
            && lane.repository != failure.repository
    });
    has_namesake.then(|| failure.repository.as_deref().unwrap_or(NO_REPOSITORY).to_owned())
}

/// The lanes of the failure's branch on every target but its own.
fn other_targets<'a>(
    lanes: &'a [LiveLane],
    failure: &OpenFailure,
) -> impl Iterator<Item = &'a LiveLane> + use<'a> {
    let own = lanes.iter().find(|lane| lane.id == failure.lane);
    lanes.iter().filter(move |lane| {
        own.is_some_and(|own| {
            lane.is_on_branch_of(own)
                && lane.target != own.target
                && lane.is_like(own)
                && !lane.is_overtaken
        })
    })
}

/// The test's result in the latest run of each of those lanes.
fn results_elsewhere<'a>(
    lanes: &'a [LiveLane],
    outcomes: &Outcomes,
    failure: &OpenFailure,
) -> Vec<(&'a Target, Settled)> {
    other_targets(lanes, failure)
        .filter_map(|lane| Some((&lane.target, outcomes.get(lane.latest_run, failure.key)?)))
        .collect()
}

/// Of a target's variants, the one with the worst outcome is shown.
fn worst_by_target(results: Vec<(&Target, Settled)>) -> Vec<(Target, Outcome)> {
    let mut by_target = BTreeMap::new();
    for (target, result) in results {
        let worst = by_target.entry(target.clone()).or_insert(result.outcome);
        *worst = result.outcome.max(*worst);
    }
    by_target.into_iter().collect()
}

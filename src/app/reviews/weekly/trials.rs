//! The skips that pull requests are trying to do without, and the tests that run again since their
//! skips have gone.

use foldhash::HashSet;

use super::{
    document::{Group, ITEMS_KEPT, Item},
    skip_item::item,
    survey::Survey,
};
use crate::{
    app::{Result, skips::verdicts},
    model::{LaneId, ShowCount, SkipId, SkipState, Target},
    store::{
        Db,
        skips::{
            coverage, details,
            ledger::{self, Skip},
            trials::TrialFilter,
        },
    },
};

pub async fn under_way(db: &mut Db, survey: &Survey<'_>) -> Result<Group> {
    let mut trials =
        verdicts::list(db, TrialFilter { project: survey.project, ..TrialFilter::default() })
            .await?;
    let mut seen = HashSet::default();
    trials.retain(|trial| trial.is_open && seen.insert(trial.skip));
    let ids = Vec::from_iter(trials.iter().take(ITEMS_KEPT).map(|trial| trial.skip));
    let skips = ledger::get(db, &ids).await?;
    let items = skips.iter().zip(&trials).filter(|(skip, _)| skip.state == SkipState::Active).map(
        |(skip, trial)| {
            item(
                skip,
                Some(format!("PR #{} takes it out. {}", trial.pull.number, trial.sentence())),
            )
        },
    );
    let items: Vec<Item> = items.collect();
    let total = items.len() + trials.len().saturating_sub(ITEMS_KEPT);
    Ok(Group {
        total,
        ..Group::new("trials", "Skips on trial", Some(survey.url("/skips", &[])), items)
    })
}

/// `removed` are the skips that went in the week.
pub async fn regained(db: &mut Db, survey: &Survey<'_>, removed: &[&Skip]) -> Result<Group> {
    let mut items = Vec::new();
    if !removed.is_empty() {
        let ids: Vec<SkipId> = removed.iter().map(|skip| skip.id).collect();
        let tests = coverage::tests_of(db, &ids).await?;
        for skip in removed {
            let Some(tests) = tests.get(&skip.id) else { continue };
            let last =
                details::last_outcomes(db, &lanes_of(skip, survey), tests, skip.removed_at).await?;
            let ran = HashSet::from_iter(
                last.iter().filter(|(_, run)| run.outcome.ran()).map(|((test, _), _)| test),
            );
            let failing =
                last.iter().filter(|(_, run)| run.outcome.ran() && !run.outcome.ended_in_pass());
            let failing = HashSet::from_iter(failing.map(|((test, _), _)| test));
            if !ran.is_empty() {
                let counts = format!(
                    "Running again: {}. Failing: {}.",
                    ran.len().counting("test"),
                    failing.len().grouped()
                );
                items.push(item(skip, Some(counts)));
            }
        }
    }
    Ok(Group::new("unskipped", "Tests regained from removed skips", None, items))
}

fn lanes_of(skip: &Skip, survey: &Survey<'_>) -> Vec<LaneId> {
    let targets = &survey.config.targets;
    let is_in_scope = |target: &Target| {
        let is_among = |list: &[Target]| list.iter().any(|own| targets.overlap(own, target));
        *target != Target::cuda()
            && (skip.scope.targets.is_empty() || is_among(&skip.scope.targets))
            && !is_among(&skip.scope.except_targets)
    };
    let own = survey.live.iter().filter(|lane| {
        lane.project == skip.project
            && skip.branch.as_ref().is_none_or(|branch| *branch == lane.branch)
            && is_in_scope(&lane.target)
    });
    own.map(|lane| lane.id).collect()
}

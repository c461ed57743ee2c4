//! The table of a review: each target's figures, in the week and in those before it.

use chrono::TimeDelta;

use super::{
    causes::NewCause,
    document::{Figures, TargetWeek},
    survey::{EarlierWeek, Survey},
};
use crate::{
    app::Result,
    model::{Target, Time},
    store::{
        Db,
        reviews::{parity, parity_runs, week_changes},
    },
    triage::{
        diff::Change, parity_basis::Commits, week_changes::WeekChanges, week_lanes::LaneWeek,
    },
};

/// An older comparison with CUDA says nothing of a week.
const PARITY_LASTS: TimeDelta = TimeDelta::days(30);

pub async fn per_target(
    db: &mut Db,
    survey: &Survey<'_>,
    new_causes: &[NewCause<'_>],
) -> Result<Vec<TargetWeek>> {
    let targets = &survey.config.targets;
    let mut rows = Vec::new();
    for of_project in survey.lanes.chunk_by(|a, b| a.project == b.project) {
        let commits = parity_runs::commits(db, &of_project[0].project, survey.end).await?;
        for of_target in of_project.chunk_by(LaneWeek::shares_target_with) {
            let lane = &of_target[0];
            let mut earlier = Vec::new();
            for week in &survey.earlier_weeks {
                let figures = of_earlier_week(db, survey, &commits, lane, week).await?;
                earlier.push(figures);
            }
            let branches = survey.branches.iter().filter(|own| own.lane.shares_target_with(lane));
            let changes = Vec::from_iter(branches.map(|branch| &branch.changes));
            let parity = parity_at(db, survey, &commits, &lane.target, survey.end).await?;
            let mut blocks = survey.blocks.iter();
            rows.push(TargetWeek {
                is_blocked: blocks.any(|block| block.covers(&lane.project, &lane.target, targets)),
                project: lane.project.clone(),
                target: lane.target.clone(),
                figures: added_up(&changes, parity),
                new_causes: new_causes.iter().filter(|cause| cause.shows_on(lane)).count(),
                earlier,
            });
        }
    }
    rows.sort_by_cached_key(|row| (row.project.clone(), targets.sort_key(&row.target)));
    Ok(rows)
}

/// Of the project and target of `lane`. `None` if they had no lane in that week.
async fn of_earlier_week(
    db: &mut Db,
    survey: &Survey<'_>,
    commits: &Commits,
    lane: &LaneWeek,
    week: &EarlierWeek,
) -> Result<Option<Figures>> {
    let mut branches = Vec::new();
    for variants in week.lanes.chunk_by(LaneWeek::is_variant_of) {
        if variants[0].shares_target_with(lane) {
            let changes = week_changes::summed(db, variants).await?;
            branches.push(changes);
        }
    }
    if branches.is_empty() {
        return Ok(None);
    }
    let parity = parity_at(db, survey, commits, &lane.target, week.end).await?;
    Ok(Some(added_up(&Vec::from_iter(&branches), parity)))
}

fn added_up(branches: &[&WeekChanges], parity: Option<f64>) -> Figures {
    let total = |change| branches.iter().map(|branch| branch.count(change)).sum();
    Figures {
        new_failures: total(Change::NewFailures),
        still_failing: total(Change::StillFailing),
        fixed: total(Change::Fixed),
        newly_skipped: total(Change::NewlySkipped),
        not_run: total(Change::NotRun),
        parity,
    }
}

async fn parity_at(
    db: &mut Db,
    survey: &Survey<'_>,
    commits: &Commits,
    target: &Target,
    end: Time,
) -> Result<Option<f64>> {
    let basis = commits.basis(target, None, end).filter(|basis| end - basis.at < PARITY_LASTS);
    let Some(basis) = basis else { return Ok(None) };
    let figures = parity::figures(db, &basis, &survey.config.review.parity_leaves_out).await?;
    Ok(Some(figures.agree_percent))
}

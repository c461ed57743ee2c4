//! The table per target, and the sentences that sum the week up.

use anyhow::Result;
use chrono::TimeDelta;

use super::{Figures, Section, Survey, TargetWeek};
use crate::{
    model::{ShowCount, Time},
    store::{
        Db,
        reviews::{
            parity,
            parity_runs::Commits,
            week_changes,
            week_lanes::{self, LaneWeek},
        },
    },
    triage::diff::Change,
};

const WEEKS: i64 = 8;

/// Also gives the survey its lanes and their changes.
pub async fn per_target(db: &mut Db, survey: &mut Survey<'_>) -> Result<Vec<TargetWeek>> {
    let settings = &survey.config.review;
    let edges: Vec<Time> =
        (1 - WEEKS..=1).map(|offset| survey.week.plus(offset).start(settings.time_zone)).collect();
    let mut weeks = week_lanes::between(db, survey.project, &edges).await?;
    let lanes = weeks.last().cloned().unwrap_or_default();
    let mut rows = Vec::new();
    for of_project in lanes.chunk_by(|a, b| a.project == b.project) {
        let commits = Commits::load(db, &of_project[0].project, survey.end).await?;
        for first in of_project.chunk_by(|a, b| a.target == b.target).map(|same| &same[0]) {
            let mut all = Vec::new();
            for (week, &end) in weeks.iter().zip(&edges[1..]) {
                let mut sum: Option<[i64; 5]> = None;
                for variants in week.chunk_by(LaneWeek::is_variant_of).filter(|own| {
                    (&own[0].project, &own[0].target) == (&first.project, &first.target)
                }) {
                    let changes = week_changes::summed(db, variants).await?;
                    sum = Some(std::array::from_fn(|index| {
                        sum.unwrap_or_default()[index] + changes.counts[index]
                    }));
                    survey
                        .changes
                        .extend((end == survey.end).then(|| (variants[0].clone(), changes)));
                }
                let parity = match commits
                    .basis(&first.target, None, end)
                    .filter(|basis| end - basis.at < TimeDelta::days(30))
                {
                    Some(basis) => Some(
                        parity::figures(db, &basis, &settings.parity_leaves_out)
                            .await?
                            .agree_percent,
                    ),
                    None => None,
                };
                all.push(sum.map(
                    |[new_failures, still_failing, fixed, newly_skipped, not_run]| Figures {
                        new_failures,
                        still_failing,
                        fixed,
                        newly_skipped,
                        not_run,
                        parity,
                    },
                ));
            }
            let figures = all.pop().flatten().unwrap_or_default();
            rows.push(TargetWeek {
                project: first.project.clone(),
                target: first.target.clone(),
                figures,
                new_causes: 0,
                earlier: all,
            });
        }
    }
    survey.lanes = weeks.pop().unwrap_or_default();
    rows.sort_by_cached_key(|row| {
        (row.project.clone(), survey.config.targets.sort_key(&row.target))
    });
    Ok(rows)
}

pub fn summary(
    survey: &Survey<'_>,
    targets: &[TargetWeek],
    causes: usize,
    sections: &[Section],
) -> Vec<String> {
    if targets.is_empty() {
        return vec!["No lane has a run in this week or shortly before it.".to_owned()];
    }
    let [new, failing, fixed, skipped, not_run] =
        Change::ALL.map(|change| targets.iter().map(|row| row.figures.count(change)).sum::<i64>());
    let total = |key: &str| {
        sections
            .iter()
            .flat_map(|section| &section.groups)
            .find(|group| group.key == key)
            .map_or(0, |group| group.total)
    };
    let on = survey
        .listed(targets.iter().filter(|row| row.figures.new_failures > 0).map(|row| &row.target));
    let opening = if new == 0 {
        "No new failures".to_owned()
    } else {
        format!("{} in {}, on {on}", new.counting("new failure"), causes.counting("cause"))
    };
    let mut sentences = vec![format!(
        "{opening}; {} still failing and {} fixed.",
        failing.grouped(),
        fixed.grouped()
    )];
    let lost = [
        (skipped > 0).then(|| {
            format!(
                "{} newly skipped for {}",
                skipped.counting("test"),
                total("lost").counting("reason")
            )
        }),
        (not_run > 0).then(|| format!("{} no longer run", not_run.counting("test"))),
    ];
    let lost: Vec<String> = lost.into_iter().flatten().collect();
    sentences.push(if lost.is_empty() {
        "No coverage was lost.".to_owned()
    } else {
        format!("Coverage lost: {}.", lost.join(", and "))
    });
    let lowest = targets
        .iter()
        .filter(|row| row.figures.parity.is_some())
        .min_by(|a, b| a.figures.parity.unwrap_or(0.0).total_cmp(&b.figures.parity.unwrap_or(0.0)));
    sentences.extend(lowest.map(|row| {
        format!(
            "Parity with CUDA is lowest for {} on {}, at {}.",
            row.project,
            row.target,
            row.parity_text()
        )
    }));
    let blind = total("silent") + total("incomplete");
    sentences.extend((blind > 0).then(|| {
        format!("The figures are out of date or incomplete for {}.", blind.counting("lane"))
    }));
    sentences.extend((total("actions") > 0).then(|| {
        format!("{} from earlier weeks to follow up.", total("actions").counting("open action"))
    }));
    sentences
}

//! The sentences that sum a week up.

use super::{
    blind_spots, coverage,
    document::{Section, TargetWeek},
    follow_up, recoveries,
    survey::Survey,
};
use crate::{
    model::ShowCount,
    store::reviews::job_causes::JobCause,
    triage::{diff::Change, grid::Untested},
};

pub fn sentences(
    survey: &Survey<'_>,
    targets: &[TargetWeek],
    new_causes: usize,
    job_causes: &[JobCause],
    sections: &[Section],
) -> Vec<String> {
    let job_failures = job_failures(job_causes);
    if targets.is_empty() {
        let no_results = "No lane has a run in this week or shortly before it.".to_owned();
        return job_failures.into_iter().chain([no_results]).collect();
    }
    let length_of = |key: &str| {
        let mut groups = sections.iter().flat_map(|section| &section.groups);
        groups.find(|group| group.key == key).map_or(0, |group| group.total)
    };
    let mut sentences = vec![failures(survey, targets, new_causes, job_failures.is_some())];
    sentences.extend(job_failures);
    let recovered = length_of(recoveries::KEY);
    if recovered > 0 {
        sentences.push(format!("{} recovered.", recovered.counting("red job")));
    }
    sentences.extend(lost_coverage(targets, length_of(coverage::LOST)));
    sentences.extend(untested(survey));
    sentences.extend(lowest_parity(targets));
    let unsure = length_of(blind_spots::SILENT) + length_of(blind_spots::INCOMPLETE);
    if unsure > 0 {
        let lanes = unsure.counting("lane");
        sentences.push(format!("The figures are out of date or incomplete for {lanes}."));
    }
    let open = length_of(follow_up::OPEN_ACTIONS);
    if open > 0 {
        let actions = open.counting("open action");
        sentences.push(format!("{actions} from earlier weeks to follow up."));
    }
    sentences
}

fn total(targets: &[TargetWeek], change: Change) -> i64 {
    targets.iter().map(|row| row.figures.count(change)).sum()
}

fn failures(
    survey: &Survey<'_>,
    targets: &[TargetWeek],
    new_causes: usize,
    jobs_failed: bool,
) -> String {
    let opening = match total(targets, Change::NewFailures) {
        0 if jobs_failed => "No new failures of named tests".to_owned(),
        0 => "No new failures".to_owned(),
        new => {
            let hit = targets.iter().filter(|row| row.figures.new_failures > 0);
            let on = survey.listed(hit.map(|row| &row.target));
            format!("{} in {}, on {on}", new.counting("new failure"), new_causes.counting("cause"))
        }
    };
    let failing = total(targets, Change::StillFailing).grouped();
    let fixed = total(targets, Change::Fixed).grouped();
    format!("{opening}; {failing} still failing and {fixed} fixed.")
}

fn job_failures(causes: &[JobCause]) -> Option<String> {
    let jobs: i64 = causes.iter().map(|cause| cause.jobs).sum();
    let (failures, causes) = (jobs.counting("new job failure"), causes.len().counting("cause"));
    (jobs > 0).then(|| format!("{failures} in {causes}."))
}

fn lost_coverage(targets: &[TargetWeek], skip_reasons: usize) -> Option<String> {
    let mut losses = Vec::new();
    let skipped = total(targets, Change::NewlySkipped);
    if skipped > 0 {
        let reasons = skip_reasons.counting("reason");
        losses.push(format!("{} newly skipped for {reasons}", skipped.counting("test")));
    }
    let not_run = total(targets, Change::NotRun);
    if not_run > 0 {
        losses.push(format!("{} no longer run", not_run.counting("test")));
    }
    if !losses.is_empty() {
        return Some(format!("Coverage lost: {}.", losses.join(", and ")));
    }
    let is_all_tested = targets.iter().all(|row| !row.is_blocked);
    is_all_tested.then(|| "No coverage was lost.".to_owned())
}

fn untested(survey: &Survey<'_>) -> Option<String> {
    let untested = Vec::from_iter(survey.blocks.iter().map(|block| block.untested.clone()));
    (!untested.is_empty())
        .then(|| format!("The last nightly did not test {}.", Untested::listed(&untested)))
}

fn lowest_parity(targets: &[TargetWeek]) -> Option<String> {
    let measured = targets.iter().filter_map(|row| Some((row, row.figures.parity?)));
    let (lowest, _) = measured.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(format!(
        "Parity with CUDA is lowest for {} on {}, at {}.",
        lowest.project,
        lowest.target,
        lowest.parity_text()
    ))
}

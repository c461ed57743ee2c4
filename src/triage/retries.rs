//! One outcome for a test that several reports of a run speak of.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::{
    model::{Counts, Outcome, Report, TestResult, text::hash64},
    recognize::errors,
};

/// Where a report stands among the others of its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    /// Reports of one group are tries at the same tests. Those of different groups ran side by
    /// side, so a pass in one does not excuse a failure in another.
    pub group: i64,
    /// Orders the tries of a group.
    pub position: i64,
}

impl Attempt {
    pub fn new(group: &str, position: i64) -> Self {
        Self { group: hash64(group), position }
    }
}

/// The test's outcome, and the index of the record that explains it. The order of the records
/// matters only between equal ones.
pub fn settle(records: &[(Attempt, Outcome)]) -> Option<(Outcome, usize)> {
    let mut order = Vec::from_iter(0..records.len());
    order.sort_by_key(|&index| records[index].0.group);
    let last_of = |tries: &[usize], keep: fn(Outcome) -> bool| {
        let candidates = tries.iter().copied().filter(|&index| keep(records[index].1));
        // A try that was skipped changes nothing about one that ran.
        candidates.max_by_key(|&index| {
            let (attempt, outcome) = records[index];
            (outcome.ran(), attempt.position, outcome)
        })
    };
    let groups = order.chunk_by(|&a, &b| records[a].0.group == records[b].0.group);
    let per_group = groups.filter_map(|tries| {
        let last = last_of(tries, |_| true)?;
        Some(match (records[last].1, last_of(tries, Outcome::had_failure)) {
            (Outcome::Passed, Some(failure)) => (Outcome::Flaky, failure),
            (outcome, _) => (outcome, last),
        })
    });
    per_group.max_by_key(|&(outcome, index)| (outcome, records[index].0))
}

/// Merges reports into one, whatever their order.
pub fn merge(reports: Vec<(Attempt, Report)>) -> Report {
    let mut merged = Report::default();
    let mut by_file: HashMap<String, Vec<_>> = HashMap::default();
    // A log beside a report is of the same tests, and the report names them all.
    let has_named_all =
        reports.iter().any(|(_, report)| !report.is_log() && report.unnamed == Counts::default());
    let mut doubts = Vec::new();
    for (attempt, report) in reports {
        let is_spare = has_named_all && report.is_log();
        merged.environment.join(report.environment);
        merged.comparisons.extend(report.comparisons);
        if !is_spare {
            merged.unnamed = merged.unnamed + report.unnamed;
            merged.quiet.add(report.quiet);
        }
        let same_format = merged.format.is_empty() || merged.format == report.format;
        merged.format = if same_format { report.format } else { "mixed".into() };
        match report.mismatch {
            Some(mismatch) => doubts.push((mismatch, is_spare.then_some(report.unnamed.failed))),
            None => merged.truncated |= report.truncated,
        }
        merged.started_at = merged.started_at.into_iter().chain(report.started_at).min();
        for (file, launch) in report.results.launches {
            merged.results.note_launch(&file, launch);
        }
        for (file, tests) in report.results.files {
            by_file.entry(file).or_default().push((attempt, tests));
        }
    }
    let files = by_file.into_iter().map(|(file, mut tries)| {
        if tries.len() == 1 {
            return (file, tries.remove(0).1);
        }
        let mut by_test: HashMap<Box<str>, Vec<(Attempt, TestResult)>> = HashMap::default();
        for (attempt, tests) in tries {
            for (name, result) in tests {
                match by_test.entry(name) {
                    Entry::Occupied(mut known) => known.get_mut().push((attempt, result)),
                    Entry::Vacant(slot) => drop(slot.insert(vec![(attempt, result)])),
                }
            }
        }
        (file, by_test.into_iter().filter_map(|(name, all)| Some((name, settled(all)?))).collect())
    });
    merged.results.files = files.collect();

    // What could not be read from a spare log is no loss, if the report has its failures.
    let failed = merged.counts().failed;
    doubts.retain(|(_, lost_by_log)| lost_by_log.is_none_or(|lost| failed < lost.max(1)));
    merged.mismatch = doubts.into_iter().map(|(mismatch, _)| mismatch).min();
    merged.truncated |= merged.mismatch.is_some();
    merged
}

fn settled(mut results: Vec<(Attempt, TestResult)>) -> Option<TestResult> {
    // Of equal records the last explains: the one with a GPU's fault, else the one that says most.
    results.sort_by_cached_key(|(_, result)| {
        (
            errors::gpu_fault(result.message()).is_some(),
            result.message().len(),
            result.message.clone(),
            result.trace().into_owned(),
        )
    });
    let records: Vec<_> =
        results.iter().map(|(attempt, result)| (*attempt, result.outcome)).collect();
    let (outcome, index) = settle(&records)?;
    let took = results.iter().filter_map(|(_, result)| result.took).max();
    Some(TestResult { outcome, took, ..results.swap_remove(index).1 })
}

#[cfg(test)]
mod tests {
    use Outcome::*;

    use super::*;

    fn outcome(records: &[(&str, i64, Outcome)]) -> Outcome {
        let mut records: Vec<_> =
            records.iter().map(|&(g, at, o)| (Attempt::new(g, at), o)).collect();
        let forward = settle(&records).unwrap().0;
        records.reverse();
        assert_eq!(settle(&records).unwrap().0, forward);
        forward
    }

    #[test]
    fn only_a_later_pass_of_the_same_job_makes_a_failure_flaky() {
        assert_eq!(outcome(&[("a", 1, Failed), ("a", 2, Passed)]), Flaky);
        assert_eq!(outcome(&[("a", 1, Passed), ("a", 2, Failed)]), Failed);
        assert_eq!(outcome(&[("a", 1, Failed), ("a", 1, Passed)]), Failed);
        assert_eq!(outcome(&[("a", 1, Failed), ("b", 2, Passed)]), Failed);
        assert_eq!(outcome(&[("a", 1, Failed), ("a", 2, Skipped)]), Failed);
        assert_eq!(outcome(&[("a", 1, Skipped), ("b", 1, Passed)]), Passed);
    }
}

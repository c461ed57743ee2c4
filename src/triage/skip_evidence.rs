//! What one lane's runs say of a skip's tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skip_scope::Case;
use crate::{
    model::{Outcome, RunId, Scope, Target, TestId, Time},
    recognize::Targets,
};

/// For tests that were never seen to fail: as if they had failed one time in five.
pub const PASSES_WITHOUT_RATE: usize = 14;
const FEWEST_PASSES: usize = 5;
const MOST_PASSES: usize = 149;
/// How often a test that is as broken as before may give enough passes by luck.
const CHANCE_OF_LUCK: f64 = 0.05;
/// With its whole file gone for this many complete runs, a test counts as left out.
const RUNS_WITHOUT_FILE: usize = 3;

pub struct LaneRun {
    pub id: RunId,
    /// Of its commit, where that is known.
    pub at: Time,
    pub complete: bool,
}

#[derive(Clone, Copy)]
pub struct Execution {
    pub run: RunId,
    /// Of its commit, where that is known.
    pub at: Time,
    pub passed: bool,
}

/// A test that has run in the lane.
pub struct Past {
    pub test: TestId,
    /// Oldest first.
    pub executions: Vec<Execution>,
    /// Later runs have left it out, or have reported it as skipped.
    pub is_left_out_since: bool,
    pub is_skipped_since: bool,
}

impl Past {
    /// `runs` are oldest first. `has_file` tells whether a run has any result of the test's file.
    pub fn of(
        test: TestId,
        runs: &[LaneRun],
        outcome_in: impl Fn(RunId) -> Option<Outcome>,
        has_file: impl Fn(RunId) -> bool,
    ) -> Self {
        let mut past = Self {
            test,
            executions: Vec::new(),
            is_left_out_since: false,
            is_skipped_since: false,
        };
        let mut runs_without_test = 0;
        for run in runs {
            match outcome_in(run.id) {
                Some(outcome) => {
                    runs_without_test = 0;
                    past.is_left_out_since = false;
                    past.is_skipped_since = !outcome.ran();
                    if outcome.ran() {
                        let passed = outcome == Outcome::Passed;
                        past.executions.push(Execution { run: run.id, at: run.at, passed });
                    }
                }
                None if run.complete => {
                    runs_without_test += 1;
                    if runs_without_test >= RUNS_WITHOUT_FILE || has_file(run.id) {
                        past.is_left_out_since = true;
                    }
                }
                None => {}
            }
        }
        past
    }

    /// Its passes since its last failure, newest first.
    fn passes_in_a_row(&self) -> impl Iterator<Item = &Execution> {
        self.executions.iter().rev().take_while(|execution| execution.passed)
    }

    /// A list leaves its tests out. Only a skip in the tests' own source has them reported.
    fn shows_effect_of(&self, skip: &Case) -> bool {
        self.is_left_out_since || (self.is_skipped_since && skip.selector.is_in_tests())
    }
}

/// Some of a skip's tests, with one to stand for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub tests: usize,
    pub test: TestId,
    pub name: String,
    pub run: RunId,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// They ran after the skip was added, and nothing shows that they have stopped.
    pub ran_anyway: Option<Sample>,
    /// They never failed, or have passed often enough since.
    pub passing: Option<Sample>,
    pub troubled: Option<Sample>,
    pub tests: usize,
    /// How many of them have run since the skip was added, and their fewest passes in a row.
    pub tests_since: usize,
    pub passes: usize,
    /// What their old failure rate asks for. `None` if none has failed.
    pub needed: Option<usize>,
}

impl Evidence {
    /// `None` if none of the tests has run.
    pub fn of<'a>(skip: &Case, pasts: impl Iterator<Item = &'a Past>) -> Option<Self> {
        let mut evidence = Self::default();
        let mut fewest_passes: Option<usize> = None;
        let is_since_skip = |execution: &&Execution| Some(execution.at) >= skip.added_at;
        for past in pasts {
            let Some(last) = past.executions.last() else { continue };
            let needed = passes_needed(&past.executions);
            evidence.tests += 1;
            evidence.needed = evidence.needed.max(needed);
            if past.passes_in_a_row().count() >= needed.unwrap_or(1) {
                add_to(&mut evidence.passing, past.test, last);
            } else {
                add_to(&mut evidence.troubled, past.test, last);
            }
            if is_since_skip(&last) {
                evidence.tests_since += 1;
                let passes = past.passes_in_a_row().filter(is_since_skip).count();
                fewest_passes = Some(fewest_passes.map_or(passes, |fewest| fewest.min(passes)));
                if !past.shows_effect_of(skip) {
                    add_to(&mut evidence.ran_anyway, past.test, last);
                }
            }
        }
        evidence.passes = fewest_passes.unwrap_or(0);
        (evidence.tests > 0).then_some(evidence)
    }

    pub fn samples(&mut self) -> impl Iterator<Item = &mut Sample> {
        [&mut self.ran_anyway, &mut self.passing, &mut self.troubled].into_iter().flatten()
    }
}

/// The test that ran last stands for the sample.
fn add_to(sample: &mut Option<Sample>, test: TestId, last: &Execution) {
    let tests = sample.as_ref().map_or(0, |sample| sample.tests) + 1;
    match sample {
        Some(sample) if sample.at >= last.at => sample.tests = tests,
        _ => {
            *sample = Some(Sample { tests, test, name: String::new(), run: last.run, at: last.at })
        }
    }
}

/// The passes in a row that a test with its old failure rate gives less than one time in twenty.
pub fn passes_needed(executions: &[Execution]) -> Option<usize> {
    let failures: Vec<usize> =
        (0..executions.len()).filter(|&index| !executions[index].passed).collect();
    let rate = match failures[..] {
        [] => return None,
        [only] => 1.0 / (only + 1) as f64,
        // The span starts and ends with a failure, so one of them is not counted.
        [first, .., last] => (failures.len() - 1) as f64 / (last - first) as f64,
    };
    let passes = (CHANCE_OF_LUCK.ln() / (1.0 - rate).ln()).ceil() as usize;
    Some(passes.clamp(FEWEST_PASSES, MOST_PASSES))
}

/// The evidence of one target's lanes, taken together.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Standing {
    pub target: Target,
    pub passes: usize,
    pub needed: usize,
    pub has_run_since: bool,
    /// It has failed, and has not passed often enough since.
    pub troubled: Option<Sample>,
    pub passing: Option<Sample>,
}

impl Standing {
    pub fn is_proven(&self) -> bool {
        self.passes >= self.needed
    }

    /// One for each target that has a lane in scope, and for each named one that has none.
    pub fn per_target(
        scope: &Scope,
        lanes: &[(&Target, Option<&Evidence>)],
        targets: &Targets,
    ) -> Vec<Self> {
        let unseen = scope
            .targets
            .iter()
            .filter(|named| !lanes.iter().any(|(own, _)| targets.overlap(own, named)));
        let all = targets.in_order(lanes.iter().map(|(target, _)| *target).chain(unseen));
        let standings = all.into_iter().map(|target| {
            let own_lanes = lanes.iter().filter(|(own, _)| **own == target);
            let evidence: Vec<&Evidence> = own_lanes.filter_map(|(_, one)| *one).collect();
            Self::of(target, &evidence)
        });
        standings.collect()
    }

    fn of(target: Target, lanes: &[&Evidence]) -> Self {
        let run_since = || lanes.iter().filter(|lane| lane.tests_since > 0);
        // The passes of some of the tests prove nothing about the others.
        let have_all_run = run_since().map(|lane| lane.tests_since).max()
            >= lanes.iter().map(|lane| lane.tests).max();
        let fewest_passes = run_since().map(|lane| lane.passes).min();
        let passes = fewest_passes.filter(|_| have_all_run).unwrap_or(0);
        let needed =
            lanes.iter().filter_map(|lane| lane.needed).max().unwrap_or(PASSES_WITHOUT_RATE);
        let troubled = newest(lanes.iter().flat_map(|lane| &lane.troubled));
        Self {
            target,
            passes,
            needed,
            has_run_since: fewest_passes.is_some(),
            troubled: troubled.filter(|_| passes < needed),
            passing: newest(lanes.iter().flat_map(|lane| &lane.passing)),
        }
    }
}

fn newest<'a>(samples: impl Iterator<Item = &'a Sample>) -> Option<Sample> {
    samples.max_by_key(|sample| sample.at).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A mark per run: `.` passed, `x` failed, `s` skipped, `-` the file without the test, `_` not
    /// even the file, and `?` as `-` in a run that is not complete.
    fn past(marks: &str) -> Past {
        let runs = (0..).zip(marks.chars()).map(|(id, mark)| LaneRun {
            id: RunId(id),
            at: Time::default(),
            complete: mark != '?',
        });
        let mark_of = |run: RunId| marks.as_bytes()[run.0 as usize];
        let outcome_in = |run| match mark_of(run) {
            b'.' => Some(Outcome::Passed),
            b'x' => Some(Outcome::Failed),
            b's' => Some(Outcome::Skipped),
            _ => None,
        };
        Past::of(TestId(1), &runs.collect::<Vec<_>>(), outcome_in, |run| mark_of(run) != b'_')
    }

    #[test]
    fn the_rarer_the_failure_the_more_passes_it_takes() {
        let needed = |marks: &str| passes_needed(&past(marks).executions);
        assert_eq!(needed("...."), None);
        assert_eq!(needed("....xxxx"), Some(5));
        assert_eq!(needed("x.x.x"), Some(5));
        assert_eq!(needed("x....x....x"), Some(14));
        assert_eq!(needed(&format!("{}x", ".".repeat(19))), Some(59));
    }

    #[test]
    fn a_test_is_left_out_after_one_complete_run_of_its_file_or_three_without_it() {
        for marks in ["x-", "x___", "x_?__"] {
            assert!(past(marks).is_left_out_since, "{marks}");
        }
        for marks in ["x???", "x__", "x-.", "x__x_", "xs"] {
            assert!(!past(marks).is_left_out_since, "{marks}");
        }
        assert!(past("xs").is_skipped_since);
    }

    #[test]
    fn passes_count_only_once_all_tests_have_run_since_the_skip() {
        let all = Evidence { tests: 2, tests_since: 2, passes: 20, ..Evidence::default() };
        let some = Evidence { tests_since: 1, ..all.clone() };
        assert!(Standing::of("gfx942".into(), &[&all]).is_proven());
        let standing = Standing::of("gfx942".into(), &[&some]);
        assert!(standing.has_run_since && !standing.is_proven());
    }
}

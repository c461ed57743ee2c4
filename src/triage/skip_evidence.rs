//! What one lane's runs say of a skip's tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skip_scope::Case;
use crate::{
    model::{RunId, Scope, Target, TestId, Time},
    recognize::Targets,
};

/// For tests that were never seen to fail: as if they had failed one time in five.
pub const PASSES_WITHOUT_RATE: usize = 14;
const FEWEST_PASSES: usize = 5;
const MOST_PASSES: usize = 149;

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
        let mut evidence = Self { passes: usize::MAX, ..Self::default() };
        let is_since = |execution: &&Execution| Some(execution.at) >= skip.added_at;
        for past in pasts {
            let Some(last) = past.executions.last() else { continue };
            let count = |sample: &mut Option<Sample>| {
                let tests = sample.as_ref().map_or(0, |sample| sample.tests) + 1;
                let own = Sample {
                    tests,
                    test: past.test,
                    name: String::new(),
                    run: last.run,
                    at: last.at,
                };
                *sample = Some(
                    sample
                        .take()
                        .filter(|other| other.at >= own.at)
                        .map_or(own, |other| Sample { tests, ..other }),
                );
            };
            let streak = || past.executions.iter().rev().take_while(|execution| execution.passed);
            let needed = passes_needed(&past.executions);
            count(if streak().count() >= needed.unwrap_or(1) {
                &mut evidence.passing
            } else {
                &mut evidence.troubled
            });
            evidence.tests += 1;
            evidence.needed = evidence.needed.max(needed);
            if is_since(&last) {
                evidence.tests_since += 1;
                evidence.passes = evidence.passes.min(streak().filter(is_since).count());
                if !(past.is_left_out_since
                    || (past.is_skipped_since && skip.selector.is_in_tests()))
                {
                    count(&mut evidence.ran_anyway);
                }
            }
        }
        if evidence.tests_since == 0 {
            evidence.passes = 0;
        }
        (evidence.tests > 0).then_some(evidence)
    }

    pub fn samples(&mut self) -> impl Iterator<Item = &mut Sample> {
        [&mut self.ran_anyway, &mut self.passing, &mut self.troubled].into_iter().flatten()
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
    Some(((0.05_f64.ln() / (1.0 - rate).ln()).ceil() as usize).clamp(FEWEST_PASSES, MOST_PASSES))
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
        let mut all: Vec<&Target> = lanes.iter().map(|(target, _)| *target).chain(unseen).collect();
        all.sort_by_cached_key(|target| targets.sort_key(target));
        all.dedup();
        let standing = |target: &Target| {
            let own = || {
                lanes.iter().filter(|(own, _)| *own == target).filter_map(|(_, evidence)| *evidence)
            };
            let since = || own().filter(|evidence| evidence.tests_since > 0);
            let has_run_all = since().map(|evidence| evidence.tests_since).max()
                >= own().map(|evidence| evidence.tests).max();
            let mut standing = Self {
                target: target.clone(),
                passes: since()
                    .map(|evidence| evidence.passes)
                    .min()
                    .filter(|_| has_run_all)
                    .unwrap_or(0),
                needed: own()
                    .filter_map(|evidence| evidence.needed)
                    .max()
                    .unwrap_or(PASSES_WITHOUT_RATE),
                has_run_since: since().next().is_some(),
                troubled: own()
                    .filter_map(|evidence| evidence.troubled.clone())
                    .max_by_key(|sample| sample.at),
                passing: own()
                    .filter_map(|evidence| evidence.passing.clone())
                    .max_by_key(|sample| sample.at),
            };
            if standing.is_proven() {
                standing.troubled = None;
            }
            standing
        };
        all.into_iter().map(standing).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rarer_the_failure_the_more_passes_it_takes() {
        let needed = |marks: &str| {
            passes_needed(
                &marks
                    .chars()
                    .map(|mark| Execution {
                        run: RunId(1),
                        at: Time::default(),
                        passed: mark == '.',
                    })
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(needed("...."), None);
        assert_eq!(needed("....xxxx"), Some(5));
        assert_eq!(needed("x.x.x"), Some(5));
        assert_eq!(needed("x....x....x"), Some(14));
        assert_eq!(needed(&format!("{}x", ".".repeat(19))), Some(59));
    }
}

//! What a pull request that takes a skip out has shown of its tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Os, Outcome, RunId, Target, text::few};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum TrialResult {
    CanGo,
    NotRun,
    StillFails,
}

impl TrialResult {
    pub fn label(self) -> &'static str {
        match self {
            Self::CanGo => "can go",
            Self::NotRun => "did not run",
            Self::StillFails => "still fails",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrialOnTarget {
    pub target: Target,
    pub os: Os,
    pub result: TrialResult,
    /// How many of the skip's tests did so.
    pub passed: usize,
    pub failed: usize,
    /// One that shows the result.
    pub run: Option<RunId>,
}

/// One of the skip's tests, on one target and OS.
pub struct TriedTest {
    /// In each of the pull request's runs there that has it.
    pub outcomes: Vec<(RunId, Outcome)>,
    /// The pull request has not shown how it does, though it may yet: its file runs on the branch
    /// but not here, or a run is incomplete.
    pub may_be_missing: bool,
}

/// A flaky result is a failure, and a test that another skip still hides has not run.
pub fn judge(target: Target, os: Os, tests: &[TriedTest]) -> TrialOnTarget {
    let failed_in = |test: &TriedTest| {
        let is_bad = |outcome: Outcome| !matches!(outcome, Outcome::Passed | Outcome::Skipped);
        test.outcomes.iter().find(|(_, outcome)| is_bad(*outcome)).map(|(run, _)| *run)
    };
    let passed_in = |test: &TriedTest| {
        let passed = test.outcomes.iter().find(|(_, outcome)| *outcome == Outcome::Passed);
        passed.map(|(run, _)| *run).filter(|_| failed_in(test).is_none())
    };
    let failures = Vec::from_iter(tests.iter().filter_map(failed_in));
    let passes = Vec::from_iter(tests.iter().filter_map(passed_in));
    let lacks_some = tests.iter().any(|test| test.outcomes.is_empty() && test.may_be_missing);
    let result = if !failures.is_empty() {
        TrialResult::StillFails
    } else if passes.is_empty() || lacks_some {
        TrialResult::NotRun
    } else {
        TrialResult::CanGo
    };
    let run = failures.first().or(passes.first()).copied();
    TrialOnTarget { target, os, result, passed: passes.len(), failed: failures.len(), run }
}

/// A skip can go only if it can on every target in its scope.
pub fn overall(targets: &[TrialOnTarget]) -> TrialResult {
    targets.iter().map(|one| one.result).max().unwrap_or(TrialResult::NotRun)
}

/// Such as `Without it, its tests pass on Linux gfx942; they still fail on Linux gfx950.`
pub fn sentence(targets: &[TrialOnTarget]) -> String {
    let verbs = [
        (TrialResult::CanGo, "pass"),
        (TrialResult::StillFails, "still fail"),
        (TrialResult::NotRun, "have not run"),
    ];
    let clause = |(result, verb): (TrialResult, &str)| {
        let own = targets.iter().filter(|one| one.result == result);
        let names = Vec::from_iter(own.map(|one| one.os.with(&one.target)));
        (!names.is_empty()).then(|| format!("{verb} on {}", few(&names, 4)))
    };
    match Vec::from_iter(verbs.into_iter().filter_map(clause)).join("; they ") {
        clauses if clauses.is_empty() => "Its tests have not run without it yet.".to_owned(),
        clauses => format!("Without it, its tests {clauses}."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(target: &str, tests: &[(&[Outcome], bool)]) -> TrialOnTarget {
        let test = |&(outcomes, may_be_missing): &(&[Outcome], bool)| TriedTest {
            outcomes: outcomes.iter().map(|&outcome| (RunId(1), outcome)).collect(),
            may_be_missing,
        };
        judge(target.into(), Os::Linux, &Vec::from_iter(tests.iter().map(test)))
    }

    #[test]
    fn only_passes_let_a_skip_go() {
        let result = |tests: &[(&[Outcome], bool)]| on("gfx942", tests).result;
        let passed = (&[Outcome::Passed][..], false);
        assert_eq!(result(&[passed, (&[], false)]), TrialResult::CanGo);
        assert_eq!(result(&[passed, (&[], true)]), TrialResult::NotRun);
        assert_eq!(result(&[(&[Outcome::Skipped], false)]), TrialResult::NotRun);
        assert_eq!(result(&[]), TrialResult::NotRun);
        assert_eq!(result(&[passed, (&[Outcome::Flaky], false)]), TrialResult::StillFails);
        assert_eq!(
            result(&[(&[Outcome::Passed, Outcome::Failed], false)]),
            TrialResult::StillFails
        );
    }

    #[test]
    fn one_target_says_nothing_of_another() {
        let targets = [on("gfx942", &[(&[Outcome::Passed], false)]), on("gfx950", &[])];
        assert_eq!(overall(&targets), TrialResult::NotRun);
        assert_eq!(
            sentence(&targets),
            "Without it, its tests pass on Linux gfx942; they have not run on Linux gfx950."
        );
    }
}

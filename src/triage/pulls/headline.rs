//! The one line that a pull request's page opens with: what did not build, what was not tested, and
//! what its author has to look at.

use schemars::JsonSchema;
use serde::Serialize;

use super::verdict::Verdict;
use crate::{
    model::{
        ShowCount,
        text::{capitalized, few},
    },
    triage::grid::{Cell, Untested},
};

const GATES_NAMED: usize = 3;

/// The latest run of each of the pull request's lanes.
#[derive(Clone, Copy, Default)]
pub struct Runs {
    pub all: usize,
    /// Those that are incomplete, or of an earlier push.
    pub doubtful: usize,
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// One for each failure.
    pub verdicts: Vec<Verdict>,
    /// The builds and sanity checks that failed.
    pub failed_gates: Vec<&'a Cell>,
    pub untested: &'a [Untested],
    pub is_running: bool,
    pub runs: Runs,
}

/// A pull request's verdict in a word or two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    NewFailures,
    Unexplained,
    Untested,
    RunAgain,
    Running,
    NoResults,
    Incomplete,
    Clear,
}

impl Standing {
    pub fn label(self) -> &'static str {
        match self {
            Self::NewFailures => "new failures",
            Self::Unexplained => "no baseline",
            Self::Untested => "not all tested",
            Self::RunAgain => "run it again",
            Self::Running => "still running",
            Self::NoResults => "no results",
            Self::Incomplete => "incomplete",
            Self::Clear => "clear",
        }
    }
}

impl Outcome<'_> {
    pub fn standing(&self) -> Standing {
        let doubts = [
            (self.verdicts.contains(&Verdict::New), Standing::NewFailures),
            (self.verdicts.contains(&Verdict::NoBaseline), Standing::Unexplained),
            (self.has_gaps(), Standing::Untested),
            (self.verdicts.contains(&Verdict::Infrastructure), Standing::RunAgain),
            (self.is_running, Standing::Running),
            (self.runs.all == 0, Standing::NoResults),
            (self.runs.doubtful > 0, Standing::Incomplete),
        ];
        doubts.into_iter().find(|(holds, _)| *holds).map_or(Standing::Clear, |(_, doubt)| doubt)
    }

    fn has_gaps(&self) -> bool {
        !self.untested.is_empty() || !self.failed_gates.is_empty()
    }

    pub fn headline(&self) -> String {
        let Runs { all, doubtful } = self.runs;
        let mut sentences = self.gaps();
        sentences.push(self.advice());
        if self.is_running {
            sentences.push("CI is still running.".to_owned());
        }
        if doubtful > 0 {
            let verb = if doubtful == 1 { "is" } else { "are" };
            let runs = all.counting("run");
            sentences
                .push(format!("{doubtful} of its {runs} {verb} incomplete or of an earlier push."));
        }
        sentences.join(" ")
    }

    fn gaps(&self) -> Vec<String> {
        let (blocked, missing): (Vec<_>, Vec<_>) =
            self.untested.iter().cloned().partition(|one| one.blocked_by.is_some());
        let mut sentences = Vec::new();
        if !self.failed_gates.is_empty() {
            let failed = capitalized(&self.gate_failures());
            sentences.push(match &blocked[..] {
                [] => format!("{failed}."),
                blocked => format!("{failed}, so {} went untested.", Untested::listed(blocked)),
            });
        }
        if let Some(first) = missing.first() {
            let because = capitalized(&first.because);
            sentences.push(format!("{because}, so {} went untested.", Untested::listed(&missing)));
        }
        sentences
    }

    /// Such as `the sanity check failed on Linux gfx942 and Linux gfx950`.
    fn gate_failures(&self) -> String {
        let name = |gate: &Cell| gate.place.named_as(gate.role);
        let describe = |gates: &[&Cell]| {
            let platforms = Vec::from_iter(gates.iter().map(|gate| gate.place.platform()));
            format!("{} failed on {}", name(gates[0]), few(&platforms, GATES_NAMED))
        };
        let mut gates = self.failed_gates.clone();
        gates.sort_by_key(|gate| (gate.role, name(gate)));
        few(&Vec::from_iter(gates.chunk_by(|a, b| name(a) == name(b)).map(describe)), GATES_NAMED)
    }

    fn advice(&self) -> String {
        let verdicts = &self.verdicts;
        let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
        let noun = |count| if count == 1 { "failure" } else { "failures" };
        let new = count(Verdict::New);
        let unexplained = count(Verdict::NoBaseline);

        let mut to_see = Vec::new();
        if new > 0 {
            to_see.push(format!("{new} new {}", noun(new)));
        }
        if unexplained > 0 {
            to_see.push(format!(
                "{unexplained} {} that the base says nothing about",
                noun(unexplained)
            ));
        }
        if !to_see.is_empty() {
            return format!("Look at {}.", to_see.join(" and "));
        }
        let advice = if verdicts.contains(&Verdict::Infrastructure) {
            "No failure points to this change, but a job or machine failed; run it again."
        } else if verdicts.is_empty() && self.runs.all == 0 {
            "No test results are stored for this pull request."
        } else if verdicts.is_empty() && self.has_gaps() {
            "The tests that ran passed."
        } else if verdicts.is_empty() {
            "No test failed."
        } else if self.has_gaps() || self.runs.all == 0 {
            "Each failure is on the base, known or flaky."
        } else {
            "Nothing to look at: each failure is on the base, known or flaky."
        };
        advice.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};
    use crate::triage::grid::{Occasion, tests::grid};

    const SOUND: Runs = Runs { all: 2, doubtful: 0 };

    fn of(verdicts: &[Verdict], runs: Runs) -> String {
        Outcome { verdicts: verdicts.to_vec(), runs, ..Outcome::default() }.headline()
    }

    #[test]
    fn it_names_the_most_pressing_verdicts() {
        assert_eq!(
            of(&[New, New, NoBaseline, Infrastructure], SOUND),
            "Look at 2 new failures and 1 failure that the base says nothing about."
        );
        assert!(of(&[Infrastructure, Known], SOUND).ends_with("run it again."));
        assert!(of(&[Flaky, Known, OnBase], SOUND).starts_with("Nothing to look at"));
        assert_eq!(of(&[], SOUND), "No test failed.");
    }

    #[test]
    fn missing_results_are_no_all_clear() {
        assert!(of(&[], Runs { all: 0, doubtful: 0 }).starts_with("No test results"));
        assert_eq!(
            of(&[], Runs { all: 2, doubtful: 1 }),
            "No test failed. 1 of its 2 runs is incomplete or of an earlier push."
        );
        let standing =
            |runs, is_running| Outcome { runs, is_running, ..Outcome::default() }.standing();
        assert_eq!(standing(SOUND, false), Standing::Clear);
        assert_eq!(standing(SOUND, true), Standing::Running);
        assert_eq!(standing(Runs::default(), false), Standing::NoResults);
    }

    #[test]
    fn a_gate_that_the_base_fails_too_still_costs_the_all_clear() {
        let now = ["sanity linux gfx942 failed", "sanity linux gfx950 failed"];
        let found = grid(Occasion::Pull, &now, &[&["blas linux gfx942 passed"]]);
        let outcome = Outcome {
            verdicts: vec![OnBase, OnBase],
            failed_gates: found.failed_gates().collect(),
            untested: &found.untested,
            is_running: false,
            runs: SOUND,
        };
        assert_eq!(outcome.standing(), Standing::Untested);
        assert_eq!(
            outcome.headline(),
            "The sanity check failed on Linux gfx942 and Linux gfx950, so gfx942 and gfx950 on \
             Linux went untested. Each failure is on the base, known or flaky."
        );
    }
}

//! What changed for a test between two runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::variants::Standing;
use crate::model::{CauseId, Outcome};

/// How a test ended in one run.
#[derive(Clone, Copy)]
pub struct Ended {
    pub outcome: Outcome,
    pub cause: Option<CauseId>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    NewFailures,
    StillFailing,
    Fixed,
    NewlySkipped,
    NotRun,
}

impl Change {
    pub const ALL: [Self; 5] =
        [Self::NewFailures, Self::StillFailing, Self::Fixed, Self::NewlySkipped, Self::NotRun];

    /// `None` on either side means that the run has no result for the test. A failure with another
    /// cause than before is a new one.
    pub fn between(before: Option<Ended>, after: Option<Ended>) -> Option<Self> {
        let has_same_cause = before.zip(after).is_some_and(|(a, b)| a.cause == b.cause);
        match (before.map(|ended| ended.outcome), after.map(|ended| ended.outcome)) {
            (Some(Outcome::Failed), Some(Outcome::Failed)) if has_same_cause => {
                Some(Self::StillFailing)
            }
            (_, Some(Outcome::Failed)) => Some(Self::NewFailures),
            (Some(Outcome::Failed), Some(after)) if after.ended_in_pass() => Some(Self::Fixed),
            (Some(before), Some(after)) if before.ran() && !after.ran() => Some(Self::NewlySkipped),
            (Some(_), None) => Some(Self::NotRun),
            _ => None,
        }
    }

    /// For folding variants.
    pub fn standing(self) -> Standing {
        match self {
            Self::StillFailing => Standing::LongFailing,
            Self::NewFailures => Standing::NewlyFailing,
            _ => Standing::Other,
        }
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::NewFailures => "new_failures",
            Self::StillFailing => "still_failing",
            Self::Fixed => "fixed",
            Self::NewlySkipped => "newly_skipped",
            Self::NotRun => "not_run",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::NewFailures => "new failures",
            Self::StillFailing => "still failing",
            Self::Fixed => "fixed",
            Self::NewlySkipped => "newly skipped",
            Self::NotRun => "not run",
        }
    }
}

/// How a test differs between any two runs, A and B, neither of which need be the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// And passes in the other.
    FailsInB,
    FailsInA,
    FailsInBoth,
    /// And was not run in the other.
    FailsInBAlone,
    FailsInAAlone,
    RanInA,
    RanInB,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    A,
    B,
}

impl Difference {
    pub const ALL: [Self; 7] = [
        Self::FailsInB,
        Self::FailsInA,
        Self::FailsInBoth,
        Self::FailsInBAlone,
        Self::FailsInAAlone,
        Self::RanInA,
        Self::RanInB,
    ];

    /// `None` on either side means that the run has no result for the test.
    pub fn between(in_a: Option<Outcome>, in_b: Option<Outcome>) -> Option<Self> {
        let passes = |outcome: Option<Outcome>| outcome.is_some_and(Outcome::ended_in_pass);
        match (in_a, in_b) {
            (Some(Outcome::Failed), Some(Outcome::Failed)) => Some(Self::FailsInBoth),
            (Some(Outcome::Failed), _) if passes(in_b) => Some(Self::FailsInA),
            (_, Some(Outcome::Failed)) if passes(in_a) => Some(Self::FailsInB),
            (Some(Outcome::Failed), _) => Some(Self::FailsInAAlone),
            (_, Some(Outcome::Failed)) => Some(Self::FailsInBAlone),
            _ if passes(in_a) && !passes(in_b) => Some(Self::RanInA),
            _ if passes(in_b) && !passes(in_a) => Some(Self::RanInB),
            _ => None,
        }
    }

    /// The run in which the test failed or was skipped, and so has a message or a reason.
    pub fn side_to_explain(self) -> Side {
        match self {
            Self::FailsInA | Self::FailsInAAlone | Self::RanInB => Side::A,
            Self::FailsInB | Self::FailsInBAlone | Self::FailsInBoth | Self::RanInA => Side::B,
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|difference| difference.key() == key)
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::FailsInB => "fails-in-b",
            Self::FailsInA => "fails-in-a",
            Self::FailsInBoth => "fails-in-both",
            Self::FailsInBAlone => "fails-in-b-not-run-in-a",
            Self::FailsInAAlone => "fails-in-a-not-run-in-b",
            Self::RanInA => "ran-in-a",
            Self::RanInB => "ran-in-b",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::FailsInB => "fail in B, pass in A",
            Self::FailsInA => "fail in A, pass in B",
            Self::FailsInBoth => "fail in both",
            Self::FailsInBAlone => "fail in B, not run in A",
            Self::FailsInAAlone => "fail in A, not run in B",
            Self::RanInA => "pass in A, not run in B",
            Self::RanInB => "pass in B, not run in A",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outcome::{Failed, Flaky, Passed, Skipped, Xfailed};

    #[test]
    fn only_a_pass_fixes_a_failure() {
        for (before, after, expected) in [
            (Some(Failed), Some(Flaky), Some(Change::Fixed)),
            (Some(Failed), Some(Skipped), Some(Change::NewlySkipped)),
            (Some(Failed), None, Some(Change::NotRun)),
            (Some(Failed), Some(Failed), Some(Change::StillFailing)),
            (None, Some(Failed), Some(Change::NewFailures)),
            (Some(Skipped), Some(Xfailed), None),
            (None, Some(Passed), None),
        ] {
            let ended = |outcome| Ended { outcome, cause: None };
            let found = Change::between(before.map(ended), after.map(ended));
            assert_eq!(found, expected, "{before:?} to {after:?}");
        }
    }

    #[test]
    fn a_failure_with_another_cause_is_new() {
        let failed = |cause| Some(Ended { outcome: Failed, cause: Some(CauseId(cause)) });
        assert_eq!(Change::between(failed(1), failed(2)), Some(Change::NewFailures));
    }

    #[test]
    fn a_difference_is_explained_by_the_side_that_did_not_pass() {
        for (in_a, in_b, expected) in [
            (Some(Passed), Some(Failed), Some((Difference::FailsInB, Side::B))),
            (Some(Failed), Some(Passed), Some((Difference::FailsInA, Side::A))),
            (Some(Failed), None, Some((Difference::FailsInAAlone, Side::A))),
            (Some(Skipped), Some(Failed), Some((Difference::FailsInBAlone, Side::B))),
            (Some(Failed), Some(Failed), Some((Difference::FailsInBoth, Side::B))),
            (Some(Flaky), Some(Skipped), Some((Difference::RanInA, Side::B))),
            (None, Some(Passed), Some((Difference::RanInB, Side::A))),
            (Some(Passed), Some(Flaky), None),
            (Some(Skipped), None, None),
        ] {
            let found = Difference::between(in_a, in_b).map(|one| (one, one.side_to_explain()));
            assert_eq!(found, expected, "{in_a:?} against {in_b:?}");
        }
    }
}

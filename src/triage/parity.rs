//! ROCm against CUDA, by the formula of AMD's parity report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Outcome;

/// The same thing on both sides of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides<T> {
    pub rocm: T,
    pub cuda: T,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ParityFigures {
    /// The tests with any result on each side.
    pub cuda_total: i64,
    pub rocm_total: i64,
    /// Skipped or absent on ROCm, and passed on CUDA.
    pub skipped: i64,
    pub missed: i64,
    /// Failed on ROCm. These are listed apart, and are no part of the percentage.
    pub failed: i64,
    pub rocm_only: i64,
    /// Rounded to two places.
    pub agree_percent: f64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum GapKind {
    Skipped,
    Missed,
    Failed,
}

impl GapKind {
    pub const ALL: [Self; 3] = [Self::Skipped, Self::Missed, Self::Failed];

    /// `None` for a test on which ROCm lacks nothing.
    pub fn of(outcomes: Sides<Option<Outcome>>) -> Option<Self> {
        match outcomes.rocm {
            Some(Outcome::Failed) => Some(Self::Failed),
            Some(Outcome::Skipped) if passes(outcomes.cuda) => Some(Self::Skipped),
            None if passes(outcomes.cuda) => Some(Self::Missed),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Missed => "missed",
            Self::Failed => "failed",
        }
    }
}

impl ParityFigures {
    /// Counts one more test.
    pub fn add(&mut self, outcomes: Sides<Option<Outcome>>) {
        self.cuda_total += i64::from(outcomes.cuda.is_some());
        self.rocm_total += i64::from(outcomes.rocm.is_some());
        self.rocm_only += i64::from(passes(outcomes.rocm) && !passes(outcomes.cuda));
        match GapKind::of(outcomes) {
            Some(GapKind::Skipped) => self.skipped += 1,
            Some(GapKind::Missed) => self.missed += 1,
            Some(GapKind::Failed) => self.failed += 1,
            None => {}
        }
        let share = self.disagreeing() as f64 / self.cuda_total.max(1) as f64;
        self.agree_percent = ((1.0 - share) * 10_000.0).round() / 100.0;
    }

    /// The tests that count against the percentage.
    pub fn disagreeing(&self) -> i64 {
        self.skipped + self.missed
    }

    pub fn count(&self, kind: GapKind) -> i64 {
        match kind {
            GapKind::Skipped => self.skipped,
            GapKind::Missed => self.missed,
            GapKind::Failed => self.failed,
        }
    }
}

fn passes(outcome: Option<Outcome>) -> bool {
    outcome.is_some_and(Outcome::ended_in_pass)
}

/// Of a test's results in one configuration, the one with the highest rank counts.
pub fn rank(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Passed | Outcome::Flaky => 3,
        Outcome::Xfailed => 2,
        Outcome::Skipped => 1,
        Outcome::Failed => 0,
    }
}

/// As AMD's sheet writes it.
pub fn status(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        None => "MISSED",
        Some(Outcome::Passed | Outcome::Flaky) => "PASSED",
        Some(Outcome::Xfailed) => "XFAILED",
        Some(Outcome::Skipped) => "SKIPPED",
        Some(Outcome::Failed) => "FAILED",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outcome::{Failed, Flaky, Passed, Skipped, Xfailed};

    #[test]
    fn only_what_passes_on_cuda_and_is_skipped_or_absent_on_rocm_lowers_the_percentage() {
        let mut figures = ParityFigures::default();
        for (rocm, cuda) in [
            (Some(Skipped), Some(Flaky)),
            (None, Some(Passed)),
            (Some(Failed), Some(Passed)),
            (Some(Xfailed), Some(Passed)),
            (Some(Skipped), Some(Skipped)),
            (None, Some(Failed)),
            (Some(Passed), None),
        ] {
            figures.add(Sides { rocm, cuda });
        }
        let expected = ParityFigures {
            cuda_total: 6,
            rocm_total: 5,
            skipped: 1,
            missed: 1,
            failed: 1,
            rocm_only: 1,
            agree_percent: 66.67,
        };
        assert_eq!(figures, expected);
    }
}

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What became of a test. The order is that of precedence when parallel jobs disagree.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, sqlx::Type, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Outcome {
    Skipped,
    Xfailed,
    Passed,
    /// Failed, then passed on a retry.
    Flaky,
    Failed,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Xfailed => "xfailed",
            Self::Passed => "passed",
            Self::Flaky => "flaky",
            Self::Failed => "failed",
        }
    }

    /// The word for an outcome, or for having none.
    pub fn word(outcome: &Option<Self>) -> &'static str {
        outcome.map_or("not run", Self::as_str)
    }

    /// Whether this says anything about the test working.
    pub fn ran(self) -> bool {
        self >= Self::Passed
    }

    pub fn ended_in_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky)
    }

    pub fn had_failure(self) -> bool {
        self >= Self::Flaky
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub passed: i32,
    pub failed: i32,
    pub flaky: i32,
    pub skipped: i32,
    pub xfailed: i32,
}

impl Counts {
    pub fn of(mut self, outcome: Outcome) -> i32 {
        *self.count_mut(outcome)
    }

    pub fn count_mut(&mut self, outcome: Outcome) -> &mut i32 {
        match outcome {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed => &mut self.failed,
            Outcome::Flaky => &mut self.flaky,
            Outcome::Skipped => &mut self.skipped,
            Outcome::Xfailed => &mut self.xfailed,
        }
    }

    pub fn to_array(self) -> [i32; 5] {
        [self.passed, self.failed, self.flaky, self.skipped, self.xfailed]
    }

    pub fn from_slice(counts: &[i32]) -> Self {
        match *counts {
            [passed, failed, flaky, skipped, xfailed] => {
                Self { passed, failed, flaky, skipped, xfailed }
            }
            _ => Self::default(),
        }
    }

    pub fn total(&self) -> i32 {
        [self.failed, self.flaky, self.skipped, self.xfailed]
            .into_iter()
            .fold(self.passed, i32::saturating_add)
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    /// A log can claim any number.
    fn add(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
            flaky: self.flaky.saturating_add(other.flaky),
            skipped: self.skipped.saturating_add(other.skipped),
            xfailed: self.xfailed.saturating_add(other.xfailed),
        }
    }
}

impl FromIterator<Outcome> for Counts {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            *counts.count_mut(outcome) += 1;
        }
        counts
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, flaky, skipped, xfailed } = self;
        write!(
            f,
            "{passed} passed, {failed} failed, {flaky} flaky, {skipped} skipped, {xfailed} xfailed"
        )
    }
}

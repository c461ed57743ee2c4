//! Whether a pull request has fixed a test that it names.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    Confirmed,
    StillFailing,
    NotYetRun,
}

impl Claim {
    /// By the test's last outcome since the landing. A pass that took a retry confirms nothing.
    pub fn of(last: Option<Outcome>) -> Self {
        match last {
            Some(Outcome::Passed) => Self::Confirmed,
            Some(outcome) if outcome.ran() => Self::StillFailing,
            _ => Self::NotYetRun,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Confirmed => "fix confirmed",
            Self::StillFailing => "still failing",
            Self::NotYetRun => "not yet run",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clean_pass_confirms_a_fix() {
        assert_eq!(Claim::of(Some(Outcome::Passed)), Claim::Confirmed);
        assert_eq!(Claim::of(Some(Outcome::Flaky)), Claim::StillFailing);
        assert_eq!(Claim::of(Some(Outcome::Failed)), Claim::StillFailing);
        assert_eq!(Claim::of(Some(Outcome::Skipped)), Claim::NotYetRun);
        assert_eq!(Claim::of(None), Claim::NotYetRun);
    }
}

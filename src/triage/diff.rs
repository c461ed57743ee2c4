//! What changed for a test between two runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Outcome;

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

    /// `None` on either side means that the run has no result for the test.
    pub fn between(before: Option<Outcome>, after: Option<Outcome>) -> Option<Self> {
        match (before, after) {
            (Some(Outcome::Failed), Some(Outcome::Failed)) => Some(Self::StillFailing),
            (_, Some(Outcome::Failed)) => Some(Self::NewFailures),
            (Some(Outcome::Failed), Some(after)) if after.ended_in_pass() => Some(Self::Fixed),
            (Some(before), Some(after)) if before.ran() && !after.ran() => Some(Self::NewlySkipped),
            (Some(_), None) => Some(Self::NotRun),
            _ => None,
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

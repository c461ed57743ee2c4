use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PipelineId, RepositoryId, Target, Time};

/// One line of history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lane {
    pub project: String,
    pub repository: Option<RepositoryId>,
    pub branch: String,
    /// Set for a pull request's results, which never enter a branch's lane. Zero where the pull
    /// request's number cannot be told.
    pub pull_number: Option<i32>,
    pub target: Target,
    pub variant: String,
    pub purpose: Purpose,
}

/// What a lane's results are used for.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Health,
    /// They show whether skipped tests pass again, and say nothing of the branch.
    Evidence,
    /// Stored before a rule said to ignore their jobs. Kept, in case the rule is wrong.
    Ignored,
    /// Each result is how a job ended, so that job failures have all that test failures have.
    Jobs,
}

impl Purpose {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Health => "health",
            Self::Evidence => "evidence",
            Self::Ignored => "ignored",
            Self::Jobs => "jobs",
        }
    }
}

/// A point in a lane, before it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NewRun {
    /// Reports under the same key join one run.
    pub key: String,
    pub pipeline: Option<PipelineId>,
    pub commit: Option<String>,
    /// Where it is known, this orders the run in its lane.
    pub committed_at: Option<Time>,
    pub ran_at: Time,
    pub rocm_version: Option<String>,
}

/// Where a test that failed when it last ran stands now.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum FailureState {
    New,
    Failing,
    NotRun,
    /// Absent for so long that it has left the open lists.
    Gone,
}

impl FailureState {
    pub const OPEN: [Self; 3] = [Self::New, Self::Failing, Self::NotRun];

    pub fn label(self) -> &'static str {
        match self {
            Self::Failing => "still failing",
            Self::NotRun => "not retested",
            Self::New | Self::Gone => self.as_str(),
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Failing => "failing",
            Self::NotRun => "not-run",
            Self::Gone => "gone",
        }
    }
}

impl fmt::Display for FailureState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

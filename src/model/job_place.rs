//! What a job is for, and where it stands in its pipeline's grid.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::target::Target;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    sqlx::Type,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Os {
    #[default]
    Linux,
    Windows,
}

impl Os {
    pub const ALL: [Self; 2] = [Self::Linux, Self::Windows];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Windows => "windows",
        }
    }

    /// As a sentence has it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Windows => "Windows",
        }
    }

    /// Such as `Linux gfx942`, or just `Linux` for what serves every target.
    pub fn with(self, target: &Target) -> String {
        if *target == Target::any() {
            return self.label().to_owned();
        }
        format!("{} {target}", self.label())
    }

    pub fn named(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|os| os.as_str().eq_ignore_ascii_case(text))
    }
}

impl fmt::Display for Os {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    sqlx::Type,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Role {
    Build,
    /// It checks that a target works at all, before its tests start.
    Sanity,
    Test,
    /// Such as a linter, or a step that only prepares others.
    Other,
}

impl Role {
    /// Whether its failure keeps tests from running.
    pub fn is_gate(self) -> bool {
        matches!(self, Self::Build | Self::Sanity)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Sanity => "sanity check",
            Self::Test | Self::Other => "job",
        }
    }
}

/// How a job ended, in the few words that all providers share.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum JobResult {
    Passed,
    Failed,
    Cancelled,
    Skipped,
    Running,
}

impl JobResult {
    pub const ALL: [Self; 5] =
        [Self::Failed, Self::Passed, Self::Cancelled, Self::Skipped, Self::Running];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Skipped => "skipped",
            Self::Running => "running",
        }
    }
}

impl fmt::Display for JobResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct JobCounts {
    pub passed: i64,
    pub failed: i64,
    pub cancelled: i64,
    pub skipped: i64,
    pub running: i64,
}

/// From results, each with its number of jobs.
impl FromIterator<(JobResult, i64)> for JobCounts {
    fn from_iter<I: IntoIterator<Item = (JobResult, i64)>>(results: I) -> Self {
        let mut counts = Self::default();
        for (result, jobs) in results {
            *counts.slot(result) += jobs;
        }
        counts
    }
}

impl JobCounts {
    fn slot(&mut self, result: JobResult) -> &mut i64 {
        match result {
            JobResult::Passed => &mut self.passed,
            JobResult::Failed => &mut self.failed,
            JobResult::Cancelled => &mut self.cancelled,
            JobResult::Skipped => &mut self.skipped,
            JobResult::Running => &mut self.running,
        }
    }

    pub fn with(mut self, result: JobResult) -> i64 {
        *self.slot(result)
    }

    /// All but those that were skipped.
    pub fn started(self) -> i64 {
        self.passed + self.failed + self.cancelled + self.running
    }
}

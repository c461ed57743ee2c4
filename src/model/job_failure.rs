//! Failed jobs that no named test explains, and what their logs say.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    sqlx::Type,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum FailureKind {
    Build,
    /// Anything before the tests start, sanity checks and lost runners included.
    Setup,
    /// The tests ran out of time.
    Timeout,
    /// Any other bad end.
    Script,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Build => "build",
            Self::Setup => "setup",
            Self::Timeout => "timeout",
            Self::Script => "script",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobFailure {
    pub kind: FailureKind,
    /// Its first line gives the cause.
    pub message: String,
}

/// How a log ends. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEnd {
    pub key_line: String,
    pub shape: LineShape,
    pub excerpt: String,
    /// The log itself says that the job failed. Otherwise the key line is a best guess.
    pub is_marked_failed: bool,
    /// The first line of the failed step's command.
    pub command: String,
    pub progress: TestProgress,
    /// The log's own instructions for reproducing the failure.
    pub reproduce: Option<String>,
}

/// What sort of line a key line is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineShape {
    CompileError,
    Error,
    Timeout,
    RunnerLost,
    Cancelled,
    /// It is the last thing that the step printed, and has no sign of an error.
    LastWords,
    /// It says only that something failed, as an exit code does.
    #[default]
    Bare,
}

/// How far the tests of the failed step got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestProgress {
    pub finished: u32,
    pub planned: Option<u32>,
    /// At the end, none had finished for much longer than was usual.
    pub has_stalled: bool,
}

impl TestProgress {
    pub fn has_begun(self) -> bool {
        self.finished > 0 || self.planned.is_some()
    }
}

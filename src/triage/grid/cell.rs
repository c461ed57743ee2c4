//! A grid's cell, and the jobs that it is made of.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, JobId, JobResult, Os, PipelineId, Role, Target},
    recognize::Targets,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Place {
    pub component: String,
    pub os: Os,
    /// The one that CI asked for, which may be a family.
    pub target: Target,
}

/// The last attempt at a job.
#[derive(Clone, Debug)]
pub struct GridJob {
    pub id: JobId,
    pub pipeline: PipelineId,
    pub role: Role,
    pub place: Place,
    pub result: JobResult,
    /// A job can be green although tests failed in it.
    pub has_failed_test: bool,
}

// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CellState {
    Failed,
    Blocked,
    Missing,
    Running,
    Passed,
}

impl CellState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Missing => "missing",
            Self::Running => "running",
            Self::Passed => "passed",
        }
    }

    pub(super) fn has_run(self) -> bool {
        matches!(self, Self::Failed | Self::Passed)
    }
}

/// All shards and variants of one component on one target.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Cell {
    #[serde(flatten)]
    pub place: Place,
    pub role: Role,
    pub state: CellState,
    /// It is red, and passed when it last ran.
    pub is_new: bool,
    /// It passed, and was red when it last ran.
    pub has_recovered: bool,
    /// Why it is blocked or missing.
    pub because: Option<String>,
    /// A failed job of the build or sanity check that blocks it.
    pub blocked_by: Option<JobId>,
    pub jobs: Vec<JobId>,
    pub failed_jobs: Vec<JobId>,
    /// Its state in the pipelines before, oldest first; null where one did not have it.
    pub history: Vec<Option<CellState>>,
    pub causes: Vec<CauseId>,
    pub tickets: Vec<String>,
    /// Some of its failures have no ticket.
    pub needs_ticket: bool,
}

impl Cell {
    /// Whether it is red, or was in another state in a pipeline of its history.
    pub fn has_telling_history(&self) -> bool {
        let mut known = self.history.iter().flatten();
        known.any(|state| *state != self.state || *state == CellState::Failed)
    }

    pub(super) fn empty(role: Role, place: &Place, state: CellState) -> Self {
        Self {
            place: place.clone(),
            role,
            state,
            is_new: false,
            has_recovered: false,
            because: None,
            blocked_by: None,
            jobs: Vec::new(),
            failed_jobs: Vec::new(),
            history: Vec::new(),
            causes: Vec::new(),
            tickets: Vec::new(),
            needs_ticket: false,
        }
    }
}

impl Place {
    pub fn platform(&self) -> String {
        self.os.with(&self.target)
    }

    /// Whether what is built or checked here is needed at the other place.
    pub(super) fn serves(&self, other: &Self, targets: &Targets) -> bool {
        let fits_target =
            self.target == Target::any() || targets.overlap(&self.target, &other.target);
        self.os == other.os && fits_target
    }

    /// Such as `the build Math Libs`. A name that says what it is needs no noun.
    pub fn named_as(&self, role: Role) -> String {
        match role {
            Role::Sanity => "the sanity check".to_owned(),
            _ if self.component.eq_ignore_ascii_case(role.noun()) => format!("the {}", role.noun()),
            _ => format!("the {} {}", role.noun(), self.component),
        }
    }

    pub(super) fn failure_of(&self, role: Role) -> String {
        format!("{} failed on {}", self.named_as(role), self.platform())
    }
}

impl GridJob {
    /// `None` for one that was skipped.
    pub(super) fn state(&self) -> Option<CellState> {
        match self.result {
            JobResult::Skipped => None,
            JobResult::Failed => Some(CellState::Failed),
            _ if self.has_failed_test => Some(CellState::Failed),
            JobResult::Cancelled => Some(CellState::Missing),
            JobResult::Running => Some(CellState::Running),
            JobResult::Passed => Some(CellState::Passed),
        }
    }

    /// A matrix that never ran leaves one skipped job, whose name is not filled in.
    pub(super) fn is_placeholder(&self) -> bool {
        self.place.component.contains("${{")
    }
}

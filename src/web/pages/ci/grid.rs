//! How the cells of a grid are marked, and where they lead.

use crate::{
    app::ci::{Cell, CellState, Grid},
    model::{JobResult, PipelineId, Role},
    web::link::Link,
};

impl CellState {
    pub(in crate::web) fn mark(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Missing => "warning",
            Self::Running => "not-run",
            Self::Passed => "passed",
        }
    }
}

impl JobResult {
    pub(in crate::web) fn mark(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Passed => "passed",
            Self::Cancelled => "warning",
            Self::Skipped => "skipped",
            Self::Running => "not-run",
        }
    }
}

impl Cell {
    pub(in crate::web) fn mark(&self) -> &'static str {
        if self.is_new { "new" } else { self.state.mark() }
    }

    pub(in crate::web) fn label(&self) -> &'static str {
        match self {
            Self { is_new: true, .. } => "new",
            Self { has_recovered: true, .. } => "recovered",
            _ => self.state.as_str(),
        }
    }

    /// Its one job or its one failed job, and otherwise the list of its jobs. `None` if it has none.
    pub(in crate::web) fn address(&self, pipeline: &PipelineId) -> Option<String> {
        match (&self.failed_jobs[..], &self.jobs[..]) {
            (_, []) => None,
            ([job], _) | (_, [job]) => Some(format!("/jobs/{job}")),
            _ => {
                let jobs = Link::at(format!("/pipelines/{pipeline}/jobs"));
                let place = &self.place;
                let own = jobs.with("component", &place.component).with("os", place.os);
                Some(own.with("target", &place.target).to_string())
            }
        }
    }

    pub(in crate::web) fn history_text(&self) -> String {
        let states = self.history.iter().map(|state| state.map_or("not run", CellState::as_str));
        format!("Before, oldest first: {}", Vec::from_iter(states).join(", "))
    }
}

/// A grid's builds and checks, as they stand above it.
pub struct Checks<'a> {
    pub troubled: Vec<&'a Cell>,
    pub passed: Vec<&'a Cell>,
}

impl<'a> Checks<'a> {
    pub fn of(grid: &'a Grid) -> Self {
        let (passed, troubled) =
            grid.checks.iter().partition(|check| check.state == CellState::Passed);
        Self { troubled, passed }
    }

    pub fn kind(check: &Cell) -> &'static str {
        if check.role == Role::Other { "check" } else { check.role.noun() }
    }

    /// How many test suites it kept from running.
    pub fn blocked_by(check: &Cell, grid: &Grid) -> usize {
        let is_its_doing =
            |cell: &&Cell| cell.blocked_by.is_some_and(|job| check.jobs.contains(&job));
        grid.cells.iter().filter(is_its_doing).count()
    }
}

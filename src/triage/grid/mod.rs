//! One pipeline as components against targets: what is red, since when, and what was not tested.

mod cell;
mod sentence;
#[cfg(test)]
pub(super) mod tests;
mod untested;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

pub use self::{
    cell::{Cell, CellState, GridJob, Place},
    untested::Untested,
};
use crate::{
    model::{JobCounts, JobResult, Role, Target},
    recognize::Targets,
};

/// How many earlier pipelines a cell shows.
pub const HISTORY: usize = 6;
/// A component that none of this many earlier pipelines had has been taken out, and is not missing.
const EXPECTED_FOR: usize = 3;

/// What started a pipeline, which tells what may be expected of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Occasion {
    /// It runs the same jobs each time.
    Schedule,
    /// It may run only the jobs that a change touches.
    Push,
    /// As a push, but the pipelines before it tested other code, and so are no history of its own.
    Pull,
}

pub struct Facts<'a> {
    pub jobs: &'a [&'a GridJob],
    /// The jobs of the pipelines before it, newest first.
    pub earlier: &'a [Vec<&'a GridJob>],
    pub occasion: Occasion,
    /// More jobs may yet come.
    pub is_running: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Grid {
    /// By their results.
    pub jobs: JobCounts,
    /// Builds and sanity checks, and after them the jobs that neither build nor test.
    pub checks: Vec<Cell>,
    pub cells: Vec<Cell>,
    pub untested: Vec<Untested>,
    /// What passed, and had failed when it last ran.
    pub recovered: Vec<Place>,
    #[serde(skip)]
    has_history: bool,
}

impl Grid {
    pub fn of(facts: &Facts<'_>, targets: &Targets) -> Self {
        let now = Standing::of(facts.jobs, targets);
        let earlier = Vec::from_iter(facts.earlier.iter().map(|jobs| Standing::of(jobs, targets)));
        let past = if facts.occasion == Occasion::Pull { &[] } else { &earlier[..] };

        let mut all = now.cells();
        all.extend(absent_cells(facts, &now, &earlier));
        let mut recovered = Vec::new();
        for cell in &mut all {
            let states = past.iter().map(|standing| standing.state_of(cell.role, &cell.place));
            let last_result = states.clone().flatten().find(|state| state.has_run());
            cell.history = states.take(HISTORY).rev().collect();
            cell.is_new = cell.state == CellState::Failed && last_result == Some(CellState::Passed);
            cell.has_recovered =
                cell.state == CellState::Passed && last_result == Some(CellState::Failed);
            if cell.has_recovered {
                recovered.push(cell.place.clone());
            }
        }
        all.sort_by_cached_key(|cell| {
            let Place { component, os, target } = &cell.place;
            (cell.role, *os, component.to_lowercase(), targets.sort_key(target))
        });
        let (cells, checks): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|cell| cell.role == Role::Test);
        Self {
            jobs: facts.jobs.iter().map(|job| (job.result, 1)).collect(),
            untested: untested::of(&checks, &cells, targets),
            has_history: !past.is_empty(),
            checks,
            cells,
            recovered,
        }
    }

    pub fn all_cells(&self) -> impl Iterator<Item = &Cell> {
        self.checks.iter().chain(&self.cells)
    }

    pub fn is_green(&self) -> bool {
        self.all_cells().all(|cell| cell.state == CellState::Passed)
    }

    /// The builds and sanity checks that failed.
    pub fn failed_gates(&self) -> impl Iterator<Item = &Cell> {
        self.checks.iter().filter(|cell| cell.role.is_gate() && cell.state == CellState::Failed)
    }
}

/// The jobs that one pipeline started, by their places.
struct Standing<'a> {
    started: BTreeMap<(Role, &'a Place), Vec<&'a GridJob>>,
    /// The widest first.
    failed_gates: Vec<&'a GridJob>,
    targets: &'a Targets,
}

impl<'a> Standing<'a> {
    fn of(jobs: &[&'a GridJob], targets: &'a Targets) -> Self {
        let mut started: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &job in jobs.iter().filter(|job| job.state().is_some() && !job.is_placeholder()) {
            started.entry((job.role, &job.place)).or_default().push(job);
        }
        let is_failed_gate = |job: &&GridJob| job.role.is_gate() && job.result == JobResult::Failed;
        let mut failed_gates = Vec::from_iter(jobs.iter().copied().filter(is_failed_gate));
        failed_gates.sort_by_key(|job| (job.role, job.place.target != Target::any(), job.id));
        Self { started, failed_gates, targets }
    }

    fn blocker_of(&self, place: &Place) -> Option<&'a GridJob> {
        self.failed_gates.iter().copied().find(|gate| gate.place.serves(place, self.targets))
    }

    fn state_of(&self, role: Role, place: &Place) -> Option<CellState> {
        match self.started.get(&(role, place)) {
            Some(jobs) => jobs.iter().filter_map(|job| job.state()).min(),
            None if role == Role::Test => self.blocker_of(place).map(|_| CellState::Blocked),
            None => None,
        }
    }

    fn cells(&self) -> Vec<Cell> {
        let cell_of = |(&(role, place), jobs): (&(Role, &Place), &Vec<&GridJob>)| {
            let state = self.state_of(role, place)?;
            let failed = jobs.iter().filter(|job| job.state() == Some(CellState::Failed));
            Some(Cell {
                because: (state == CellState::Missing).then(|| "jobs were cancelled".to_owned()),
                jobs: jobs.iter().map(|job| job.id).collect(),
                failed_jobs: failed.map(|job| job.id).collect(),
                ..Cell::empty(role, place, state)
            })
        };
        self.started.iter().filter_map(cell_of).collect()
    }

    fn tested_places(&self) -> impl Iterator<Item = &'a Place> {
        self.started.keys().filter(|(role, _)| *role == Role::Test).map(|(_, place)| *place)
    }
}

/// The tests that should have started and did not. CI has no job for most of these, so they are
/// known only from the pipelines before.
fn absent_cells(facts: &Facts<'_>, now: &Standing<'_>, earlier: &[Standing<'_>]) -> Vec<Cell> {
    let listed = facts.jobs.iter().filter(|job| job.role == Role::Test && !job.is_placeholder());
    let mut known: BTreeSet<&Place> = listed.map(|job| &job.place).collect();
    known.extend(earlier.iter().flat_map(Standing::tested_places));

    let is_expected = |place: &Place| {
        let mut latest = earlier.iter().take(EXPECTED_FOR);
        facts.occasion == Occasion::Schedule
            && latest.any(|standing| standing.state_of(Role::Test, place).is_some())
    };
    let cell_of = |place: &Place| {
        if let Some(gate) = now.blocker_of(place) {
            return Some(Cell {
                because: Some(gate.place.failure_of(gate.role)),
                blocked_by: Some(gate.id),
                ..Cell::empty(Role::Test, place, CellState::Blocked)
            });
        }
        if !is_expected(place) {
            return None;
        }
        if facts.is_running {
            return Some(Cell::empty(Role::Test, place, CellState::Running));
        }
        let because = Some("jobs that ran before did not start".to_owned());
        Some(Cell { because, ..Cell::empty(Role::Test, place, CellState::Missing) })
    };
    let absent = known.into_iter().filter(|place| !now.started.contains_key(&(Role::Test, place)));
    absent.filter_map(cell_of).collect()
}

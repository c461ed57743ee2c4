//! The targets that a pipeline left untested, wholly or in part.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::cell::{Cell, CellState};
use crate::{
    model::{JobId, Os, Role, Target, text::few},
    recognize::Targets,
};

const TARGETS_NAMED: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Untested {
    pub os: Os,
    /// `any` where it is not known which targets would have been tested.
    pub target: Target,
    pub because: String,
    pub blocked_by: Option<JobId>,
    /// How many are known to be affected.
    pub components: usize,
    /// Other components were tested there.
    pub is_in_part: bool,
}

impl Untested {
    /// Such as `gfx90a and gfx120X on Linux, and gfx120X on Windows`.
    pub fn listed(all: &[Self]) -> String {
        let on = |os: Os| {
            let mut names = Vec::from_iter(all.iter().filter(|one| one.os == os).map(Self::name));
            names.dedup();
            (!names.is_empty()).then(|| format!("{} on {}", few(&names, TARGETS_NAMED), os.label()))
        };
        Vec::from_iter(Os::ALL.into_iter().filter_map(on)).join(", and ")
    }

    pub fn sentence(&self) -> String {
        let place = Self::listed(std::slice::from_ref(self));
        format!("It did not test {place}, because {}.", self.because)
    }

    fn name(&self) -> String {
        match &self.target {
            target if *target == Target::any() => "every target".to_owned(),
            target if self.is_in_part => format!("part of {target}"),
            target => target.to_string(),
        }
    }
}

pub(super) fn of(checks: &[Cell], cells: &[Cell], targets: &Targets) -> Vec<Untested> {
    let mut found = BTreeMap::new();
    for cell in cells {
        let Some(because) = &cell.because else { continue };
        let (os, target) = (cell.place.os, &cell.place.target);
        let is_tested_there = |other: &Cell| {
            other.state.has_run() && other.place.os == os && other.place.target == *target
        };
        let first = || Untested {
            os,
            target: target.clone(),
            because: because.clone(),
            blocked_by: cell.blocked_by,
            components: 0,
            is_in_part: cells.iter().any(is_tested_there),
        };
        found.entry((os, target, because)).or_insert_with(first).components += 1;
    }
    let mut untested = Vec::from_iter(found.into_values());
    for gate in checks.iter().filter(|check| blocks_unknown_tests(check, cells, targets)) {
        untested.push(Untested {
            os: gate.place.os,
            target: gate.place.target.clone(),
            because: gate.place.failure_of(gate.role),
            blocked_by: gate.failed_jobs.first().copied(),
            components: 0,
            is_in_part: false,
        });
    }
    untested.sort_by_cached_key(|one| (one.os, targets.sort_key(&one.target)));
    untested
}

/// No pipeline in sight has got past it. A pipeline that tests nowhere may be meant only to build.
fn blocks_unknown_tests(check: &Cell, cells: &[Cell], targets: &Targets) -> bool {
    let precedes_tests =
        check.role == Role::Sanity || (check.role == Role::Build && !cells.is_empty());
    check.state == CellState::Failed
        && precedes_tests
        && !cells.iter().any(|cell| check.place.serves(&cell.place, targets))
}

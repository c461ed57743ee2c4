//! How a pipeline went, in one sentence.

use std::collections::BTreeSet;

use super::{CellState, Grid, Place, Untested};
use crate::model::{ShowCount, text::few};

const NAMED: usize = 3;

impl Grid {
    pub fn sentence(&self) -> String {
        let mut clauses = vec![self.how_jobs_ended()];
        if !self.untested.is_empty() {
            clauses.push(format!("{} went untested", Untested::listed(&self.untested)));
        }
        if self.has_history {
            clauses.push(format!("since the pipeline before, {}", self.changes()));
        }
        format!("{}.", clauses.join("; "))
    }

    fn how_jobs_ended(&self) -> String {
        let counts = self.jobs;
        let all = counts.started().counting("job");
        let is_in = |state| self.all_cells().any(|cell| cell.state == state);
        let ending = if counts.failed > 0 {
            format!("{} of {all} failed", counts.failed.grouped())
        } else if is_in(CellState::Failed) {
            format!("None of {all} failed, but tests in them did")
        } else if counts.passed == counts.started() {
            format!("{all} ran and passed")
        } else {
            format!("{} of {all} passed", counts.passed.grouped())
        };
        if is_in(CellState::Running) { format!("{ending} so far") } else { ending }
    }

    fn changes(&self) -> String {
        let newly_red = self.all_cells().filter(|cell| cell.is_new).map(|cell| &cell.place);
        let turned_red = describe(&Vec::from_iter(newly_red));
        let recovered = describe(&Vec::from_iter(&self.recovered));
        match (turned_red, recovered) {
            (Some(red), Some(green)) => format!("{red} turned red, and {green} recovered"),
            (Some(red), None) => format!("{red} turned red"),
            (None, Some(green)) => format!("{green} recovered"),
            (None, None) => "nothing turned red or recovered".to_owned(),
        }
    }
}

/// A few are named, and more are counted. `None` if there are none.
fn describe(places: &[&Place]) -> Option<String> {
    if places.len() > NAMED {
        let components = BTreeSet::from_iter(places.iter().map(|place| &place.component));
        let targets = BTreeSet::from_iter(places.iter().map(|place| &place.target));
        let components = components.len().counting("component");
        return Some(format!("{components} across {}", targets.len().counting("target")));
    }
    let name = |place: &&Place| format!("{} on {}", place.component, place.platform());
    (!places.is_empty()).then(|| few(&Vec::from_iter(places.iter().map(name)), NAMED))
}

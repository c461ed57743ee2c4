//! Whether a test has become flakier.

use super::statistics::chance_of_excess;
use crate::model::Outcome;

/// Many tests are looked at each week, so the usual one in twenty would flag some by chance.
const LEVEL: f64 = 0.01;

/// For each of a lane's executions, oldest first, whether it was a failure that did not last.
pub fn flickers(outcomes: &[Outcome]) -> Vec<bool> {
    let spells: Vec<&[Outcome]> =
        outcomes.chunk_by(|a, b| (*a == Outcome::Failed) == (*b == Outcome::Failed)).collect();
    let last = spells.len().saturating_sub(1);
    let each = spells.iter().enumerate().flat_map(|(index, spell)| {
        let is_brief = spell.len() <= 2 && index < last;
        spell.iter().map(move |&outcome| {
            outcome == Outcome::Flaky || (outcome == Outcome::Failed && is_brief)
        })
    });
    each.collect()
}

/// Each is a number of flickers and a number of runs.
pub fn has_grown(now: (usize, usize), before: (usize, usize)) -> bool {
    now.0 >= 2 && chance_of_excess(now, before) < LEVEL
}

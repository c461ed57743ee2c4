//! One run against another.

use std::collections::BTreeMap;

use super::{
    Db, Result,
    outcomes::{Outcomes, TestKey},
};
use crate::{model::RunId, triage::diff::Change};

/// The tests of each kind of change, by file.
pub struct Diff(BTreeMap<Change, Vec<TestKey>>);

impl Diff {
    /// `outcomes` holds both runs whole.
    pub fn of(outcomes: &Outcomes, before: RunId, after: RunId) -> Self {
        let only_after = outcomes.tests(after).filter(|&key| outcomes.get(before, key).is_none());
        // A file that could be imported before has no record there, yet is not missing from it.
        let mut keys: Vec<TestKey> = outcomes
            .tests(before)
            .chain(only_after)
            .chain(outcomes.tests_with_failures(after))
            .collect();
        keys.sort_unstable();
        keys.dedup();
        let mut changes: BTreeMap<Change, Vec<TestKey>> = BTreeMap::new();
        for key in keys {
            if let Some(change) =
                Change::between(outcomes.outcome(before, key), outcomes.outcome(after, key))
            {
                changes.entry(change).or_default().push(key);
            }
        }
        Self(changes)
    }

    pub async fn load(db: &mut Db, before: RunId, after: RunId) -> Result<Self> {
        Ok(Self::of(&Outcomes::load(db, &[before, after], None).await?, before, after))
    }

    pub fn tests(&self, change: Change) -> &[TestKey] {
        self.0.get(&change).map_or(&[], Vec::as_slice)
    }
}

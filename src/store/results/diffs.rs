//! One run against another.

use std::collections::BTreeMap;

use super::outcomes::{Outcomes, TestKey};
use crate::{
    model::RunId,
    store::{Db, Result},
    triage::diff::Change,
};

/// The tests of each kind of change, by file.
#[derive(Default)]
pub struct Diff(BTreeMap<Change, Vec<TestKey>>);

impl Diff {
    /// `outcomes` holds both runs whole.
    pub fn of(outcomes: &Outcomes, before: RunId, after: RunId) -> Self {
        let mut changes: BTreeMap<Change, Vec<TestKey>> = BTreeMap::new();
        for (key, both) in outcomes.that_may_differ(before, after) {
            let [before, after] = both.map(|found| found.map(|found| found.outcome));
            if let Some(change) = Change::between(before, after) {
                changes.entry(change).or_default().push(key);
            }
        }
        changes.values_mut().for_each(|tests| tests.sort());
        Self(changes)
    }

    pub async fn load(db: &mut Db, before: RunId, after: RunId) -> Result<Self> {
        let outcomes = Outcomes::load(db, &[before, after], None).await?;
        Ok(Self::of(&outcomes, before, after))
    }

    pub fn tests(&self, change: Change) -> &[TestKey] {
        self.0.get(&change).map_or(&[], Vec::as_slice)
    }
}

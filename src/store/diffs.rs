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
        let mut changes: BTreeMap<Change, Vec<TestKey>> = BTreeMap::new();
        for key in outcomes.tests_that_may_differ(before, after) {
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

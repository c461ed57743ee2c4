//! One run against another.

use std::collections::BTreeMap;

use super::outcomes::{Outcomes, Settled, TestKey};
use crate::{
    model::RunId,
    store::{Db, Result},
    triage::{
        diff::Change,
        variants::{self, InVariant},
    },
};

/// The tests of each kind of change, by file.
#[derive(Default)]
pub struct Diff(BTreeMap<Change, Vec<TestKey>>);

impl Diff {
    /// `outcomes` holds both runs whole.
    pub fn of(outcomes: &Outcomes, before: RunId, after: RunId) -> Self {
        let mut changes: BTreeMap<Change, Vec<TestKey>> = BTreeMap::new();
        outcomes.compare(before, after, |key, both| {
            let [before, after] = both.map(|found| found.map(Settled::ended));
            if let Some(change) = Change::between(before, after) {
                changes.entry(change).or_default().push(key);
            }
        });
        changes.values_mut().for_each(|tests| tests.sort());
        Self(changes)
    }

    pub async fn load(db: &mut Db, before: RunId, after: RunId) -> Result<Self> {
        let outcomes = Outcomes::load(db, &[before, after], None).await?;
        Ok(Self::of(&outcomes, before, after))
    }

    /// One change for each test, from those of several variants.
    pub fn folded(variants: &[Self]) -> Self {
        let of_variant = |diff: &Self| {
            let lists = diff.0.iter();
            Vec::from_iter(
                lists.flat_map(|(&change, keys)| keys.iter().map(move |&key| (key, change))),
            )
        };
        let place = |&(test, change): &(TestKey, Change)| InVariant {
            test,
            standing: change.standing(),
            tie_break: change,
        };
        let mut changes: BTreeMap<Change, Vec<TestKey>> = BTreeMap::new();
        for (key, change) in
            variants::fold(variants.iter().flat_map(of_variant).collect(), place).counted
        {
            changes.entry(change).or_default().push(key);
        }
        Self(changes)
    }

    pub fn tests(&self, change: Change) -> &[TestKey] {
        self.0.get(&change).map_or(&[], Vec::as_slice)
    }
}

//! Takes failures out of the open lists whose tests have come back under other names.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::{OpenFailures, timeline::Timeline};
use crate::{
    model::{FailureState, FileId, RunId},
    store::{
        Db, Result,
        results::{
            outcomes::{Outcomes, TestKey},
            tests,
        },
    },
    triage::changing_names::stem,
};

/// A test that was seen in one run only is gone, if the latest has a new one that differs from it
/// only in an id.
pub async fn retire_renamed(
    db: &mut Db,
    timeline: &Timeline,
    open: &mut OpenFailures,
) -> Result<()> {
    let Some(&latest) = timeline.ids.last() else { return Ok(()) };
    let mut by_run: BTreeMap<RunId, Vec<TestKey>> = BTreeMap::new();
    for (key, one) in open.iter() {
        if one.state == FailureState::NotRun && one.streak.is_one_off(timeline.ids.len()) {
            by_run.entry(timeline.ids[one.streak.last_seen]).or_default().push(*key);
        }
    }
    for (run, keys) in by_run {
        let with_ids = stems(db, &keys).await?;
        if with_ids.is_empty() {
            continue;
        }
        let keys = Vec::from_iter(with_ids.iter().map(|(key, _)| *key));
        let files = BTreeSet::from_iter(keys.iter().map(|key| key.file));
        let outcomes = Outcomes::load(db, &[run, latest], Some(&keys)).await?;
        let is_new = |key: &TestKey| files.contains(&key.file) && outcomes.get(run, *key).is_none();
        let newcomers = stems(db, &Vec::from_iter(outcomes.tests(latest).filter(is_new))).await?;
        let successors: HashSet<(FileId, String)> =
            newcomers.into_iter().map(|(key, stem)| (key.file, stem)).collect();
        for (key, stem) in with_ids {
            if let Some(one) = open.get_mut(&key).filter(|_| successors.contains(&(key.file, stem)))
            {
                one.state = FailureState::Gone;
            }
        }
    }
    Ok(())
}

/// Of those tests whose names hold an id.
async fn stems(db: &mut Db, keys: &[TestKey]) -> Result<Vec<(TestKey, String)>> {
    let names = tests::names(db, &Vec::from_iter(keys.iter().map(|key| key.test))).await?;
    Ok(keys.iter().filter_map(|key| Some((*key, stem(&names.get(&key.test)?.name)?))).collect())
}

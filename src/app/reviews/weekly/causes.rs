//! Gathers a week's new failures under their causes, across branches and targets.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::survey::{BranchWeek, Survey};
use crate::{
    app::Result,
    model::{CauseId, Target, TestId},
    store::{
        Db,
        reviews::cause_facts::{self, CauseFacts},
    },
    triage::{week_changes::Tally, week_lanes::LaneWeek},
};

/// One project's new failures with one cause.
pub struct NewCause<'a> {
    pub project: &'a str,
    pub id: CauseId,
    pub title: String,
    pub failures: i64,
    /// On how many branches and targets it fails.
    pub places: i64,
    pub targets: BTreeSet<&'a Target>,
    pub branches: BTreeSet<&'a str>,
    pub tickets: BTreeSet<String>,
    /// It had been fixed before the week.
    pub is_back: bool,
    pub example: Option<TestId>,
}

impl<'a> NewCause<'a> {
    fn new(project: &'a str, facts: &CauseFacts) -> Self {
        Self {
            project,
            id: facts.id,
            title: facts.title.clone(),
            failures: 0,
            places: 0,
            targets: BTreeSet::new(),
            branches: BTreeSet::new(),
            tickets: BTreeSet::new(),
            is_back: false,
            example: None,
        }
    }

    fn add(&mut self, lane: &'a LaneWeek, tally: &Tally, facts: &CauseFacts) {
        self.failures += tally.tests;
        self.places += 1;
        self.targets.insert(&lane.target);
        self.branches.insert(&lane.branch);
        self.tickets.extend(facts.tickets.iter().cloned());
        self.example = self.example.or(tally.first_test());
    }

    /// On the lane's target, in any branch of its project.
    pub fn shows_on(&self, lane: &LaneWeek) -> bool {
        self.project == lane.project && self.targets.contains(&lane.target)
    }
}

/// Those on the most targets first, and then those with the most failures. Causes that people have
/// merged count as one.
pub async fn of_new_failures<'a>(db: &mut Db, survey: &'a Survey<'_>) -> Result<Vec<NewCause<'a>>> {
    let mut examples = Vec::new();
    for (&cause, tally) in survey.branches.iter().flat_map(|branch| &branch.changes.causes) {
        examples.extend(tally.examples.iter().map(|&example| (cause, example)));
    }
    let facts = cause_facts::of_examples(db, &examples).await?;
    let mut back = BTreeSet::new();
    if !examples.is_empty() {
        for (id, cause) in cause_facts::back_after_a_fix(db, &survey.lanes).await? {
            let lane = survey.lanes.iter().find(|lane| lane.id == id);
            back.extend(lane.map(|lane| (&lane.project, cause)));
        }
    }

    let mut causes = BTreeMap::new();
    for BranchWeek { lane, changes } in &survey.branches {
        for (own_cause, tally) in &changes.causes {
            let Some(facts) = facts.get(own_cause) else { continue };
            let cause = causes
                .entry((&lane.project, facts.id))
                .or_insert_with(|| NewCause::new(&lane.project, facts));
            cause.add(lane, tally, facts);
            cause.is_back |= back.contains(&(&lane.project, *own_cause));
        }
    }
    let mut causes = Vec::from_iter(causes.into_values());
    causes.sort_by_key(|cause| Reverse((cause.targets.len(), cause.failures)));
    Ok(causes)
}

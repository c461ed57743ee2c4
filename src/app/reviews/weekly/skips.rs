//! The lists of skips that came or went in a week, and of those that need a decision.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::HashMap;

use super::{
    document::{Group, ITEMS_KEPT},
    skip_item::item,
    survey::Survey,
    trials,
};
use crate::{
    app::Result,
    model::{Finding, SkipId, SkipState, Time},
    store::{
        Db,
        skips::ledger::{self, Outline, Skip, SkipFilter},
    },
};

struct SkipList {
    key: &'static str,
    title: &'static str,
    holds: Criterion,
}

const LISTS: [SkipList; 6] = [
    SkipList { key: "added", title: "Skips added", holds: Criterion::Added },
    SkipList { key: "removed", title: "Skips removed", holds: Criterion::Removed },
    SkipList { key: "due", title: "Skips to revisit", holds: Criterion::Due },
    SkipList {
        key: "ineffective",
        title: "Skips that do nothing",
        holds: Criterion::Has(Finding::Ineffective),
    },
    SkipList {
        key: "untracked",
        title: "Skips without a ticket",
        holds: Criterion::Has(Finding::Untracked),
    },
    SkipList {
        key: "removable",
        title: "Skips that can go",
        holds: Criterion::Has(Finding::Removable),
    },
];

#[derive(Clone, Copy)]
enum Criterion {
    Added,
    Removed,
    /// By the end of the week.
    Due,
    Has(Finding),
}

impl Criterion {
    fn fits(self, skip: &Outline, survey: &Survey<'_>) -> bool {
        // Those known only from reports are in the lists by reason, and come and go with the
        // category rules.
        let is_in_source = skip.mechanism != "reported" && skip.state != SkipState::Pending;
        let in_week = |at: Time| (survey.start..survey.end).contains(&at);
        match self {
            Self::Added => is_in_source && skip.added_at.is_some_and(in_week),
            Self::Removed => is_in_source && skip.removed_at.is_some_and(in_week),
            Self::Due => {
                skip.is_current() && skip.revisit_on.is_some_and(|day| day <= survey.week.sunday())
            }
            Self::Has(finding) => {
                skip.state == SkipState::Active && skip.findings.contains(&finding)
            }
        }
    }

    /// The nearest list of the ledger.
    fn url(self, survey: &Survey<'_>) -> String {
        let filter = match self {
            Self::Added => ("state", "active"),
            Self::Removed => ("state", "removed"),
            Self::Due => ("finding", Finding::Overdue.as_str()),
            Self::Has(finding) => ("finding", finding.as_str()),
        };
        survey.url("/skips", &[filter])
    }

    /// A sentence on why the skip is in the list.
    fn evidence(self, skip: &Skip) -> Option<String> {
        match self {
            Self::Added | Self::Removed => None,
            Self::Due => skip.revisit_on.map(|day| format!("Due on {day}.")),
            Self::Has(Finding::Untracked) => {
                skip.added_at.map(|at| format!("Added on {}.", at.date_naive()))
            }
            Self::Has(finding) => {
                let found = skip.evidence.iter().find(|one| one.finding == finding)?;
                Some(found.evidence.clone())
            }
        }
    }
}

pub async fn groups(db: &mut Db, survey: &Survey<'_>) -> Result<Vec<Group>> {
    let filter = SkipFilter { project: survey.project, ..SkipFilter::default() };
    let mut all = ledger::find(db, filter).await?;
    all.sort_by_key(|skip| (Reverse(skip.failing), skip.added_at));
    let members = LISTS.map(|list| {
        let fitting = all.iter().filter(|skip| list.holds.fits(skip, survey));
        Vec::from_iter(fitting.map(|skip| skip.id))
    });

    // Only those that the review keeps are read in full.
    let kept = BTreeSet::from_iter(members.iter().flat_map(|ids| ids.iter().take(ITEMS_KEPT)));
    let kept = ledger::get(db, &Vec::from_iter(kept.into_iter().copied())).await?;
    let kept: HashMap<SkipId, Skip> = kept.into_iter().map(|skip| (skip.id, skip)).collect();

    let groups = LISTS.iter().zip(&members).map(|(list, ids)| {
        let skips = ids.iter().take(ITEMS_KEPT).filter_map(|id| kept.get(id));
        let items = skips.map(|skip| item(skip, list.holds.evidence(skip))).collect();
        let url = list.holds.url(survey);
        Group { total: ids.len(), ..Group::new(list.key, list.title, Some(url), items) }
    });
    let mut groups = Vec::from_iter(groups);
    let removed =
        LISTS.iter().zip(&members).filter(|(list, _)| matches!(list.holds, Criterion::Removed));
    let removed = Vec::from_iter(removed.flat_map(|(_, ids)| ids).filter_map(|id| kept.get(id)));
    groups.push(trials::under_way(db, survey).await?);
    groups.push(trials::regained(db, survey, &removed).await?);
    Ok(groups)
}

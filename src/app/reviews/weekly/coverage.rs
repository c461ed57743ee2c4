//! The section on coverage: tests that stopped running or run again, and then the lists of skips.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    document::{Group, ITEMS_KEPT, Item, Section, plain, quoted},
    skips,
    survey::{BranchWeek, Survey},
};
use crate::{
    app::Result,
    model::{ShowCount, Target, TestId, TestName},
    recognize::TicketScope,
    store::{Db, results::tests, reviews::category_rules},
    triage::{
        categories::{self, Categories},
        decisions::Subject,
        diff::Change,
        week_changes::{Tally, WeekChanges},
    },
};

pub const LOST: &str = "lost";
const REGAINED: &str = "regained";

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let lost = by_reason(db, survey, ReasonList::Lost).await?;
    let absent = by_file(db, survey).await?;
    let regained = by_reason(db, survey, ReasonList::Regained).await?;
    let of_skips = skips::groups(db, survey).await?;
    Ok(Section::new(
        "Coverage and skips",
        "Coverage is as it was, and no skip needs a decision.",
        [lost, absent, regained].into_iter().chain(of_skips).collect(),
    ))
}

/// Tests of one project with the same skip reason or file.
struct Cluster<'a> {
    project: &'a str,
    /// Of the reason or the file.
    id: i32,
    tests: i64,
    targets: Vec<&'a Target>,
    example: TestId,
}

impl Cluster<'_> {
    /// Such as `3 tests of jax on gfx942`.
    fn describe(&self, survey: &Survey<'_>) -> String {
        let targets = survey.listed(self.targets.iter().copied());
        format!("{} of {} on {targets}", self.tests.counting("test"), self.project)
    }

    /// The list of its tests. `filter` is the one that takes its id.
    fn url(&self, survey: &Survey<'_>, change: Change, filter: &str) -> String {
        let id = self.id.to_string();
        survey.tests_url(&[("project", self.project), ("show", change.key()), (filter, &id)])
    }
}

/// The largest clusters, each with the name of its example, and how many there are in all.
struct Largest<'a> {
    clusters: Vec<(Cluster<'a>, TestName)>,
    total: usize,
}

async fn largest<'a>(
    db: &mut Db,
    survey: &'a Survey<'_>,
    tallies: fn(&WeekChanges) -> &BTreeMap<i32, Tally>,
) -> Result<Largest<'a>> {
    let mut all = BTreeMap::new();
    for BranchWeek { lane, changes } in &survey.branches {
        let project = lane.project.as_str();
        for (&id, tally) in tallies(changes) {
            let Some(example) = tally.first_test() else { continue };
            let empty = Cluster { project, id, tests: 0, targets: Vec::new(), example };
            let cluster = all.entry((project, id)).or_insert(empty);
            cluster.tests += tally.tests;
            cluster.targets.push(&lane.target);
        }
    }
    let total = all.len();
    let mut kept = Vec::from_iter(all.into_values());
    kept.sort_by_key(|cluster| Reverse(cluster.tests));
    kept.truncate(ITEMS_KEPT);

    let examples = Vec::from_iter(kept.iter().map(|cluster| cluster.example));
    let names = tests::names(db, &examples).await?;
    let named = kept.into_iter().filter_map(|cluster| {
        let name = names.get(&cluster.example)?.clone();
        Some((cluster, name))
    });
    Ok(Largest { clusters: named.collect(), total })
}

#[derive(Clone, Copy, PartialEq)]
enum ReasonList {
    Lost,
    Regained,
}

async fn by_reason(db: &mut Db, survey: &Survey<'_>, list: ReasonList) -> Result<Group> {
    let Largest { clusters, total } = match list {
        ReasonList::Lost => largest(db, survey, |changes| &changes.lost).await?,
        ReasonList::Regained => largest(db, survey, |changes| &changes.regained).await?,
    };
    let reason_ids = Vec::from_iter(clusters.iter().map(|(cluster, _)| cluster.id));
    let reasons = tests::reasons(db, &reason_ids).await?;
    let mut items = Vec::new();
    for (cluster, example) in &clusters {
        let reason = reasons.get(&cluster.id).map_or("", String::as_str);
        let rules = category_rules::load(db, cluster.project).await?;
        items.push(reason_item(survey, list, cluster, example, reason, &rules));
    }
    let group = match list {
        ReasonList::Lost => {
            let url = survey.tests_url(&[("show", Change::NewlySkipped.key())]);
            Group::new(LOST, "Newly skipped, by reason", Some(url), items)
        }
        ReasonList::Regained => {
            Group::new(REGAINED, "Running again, by former reason", None, items)
        }
    };
    Ok(Group { total, ..group })
}

fn reason_item(
    survey: &Survey<'_>,
    list: ReasonList,
    cluster: &Cluster<'_>,
    example: &TestName,
    reason: &str,
    rules: &Categories,
) -> Item {
    let category = rules.for_message(reason).of_test(&example.to_string());
    let is_debt = categories::is_debt(category);
    let mut detail = format!("{}, such as {}.", cluster.describe(survey), quoted(example.leaf()));
    if let Some(category) = category {
        let excuse = if is_debt { "" } else { ", which is not ROCm's debt" };
        detail += &format!(" Category: {}{excuse}.", plain(&category.name));
    }
    let (key, url) = match list {
        ReasonList::Lost => (LOST, cluster.url(survey, Change::NewlySkipped, "reason")),
        ReasonList::Regained => (REGAINED, format!("/tests/{}", cluster.example)),
    };
    let tickets = survey.config.tickets.tickets(reason, TicketScope::default());
    Item {
        subject: Subject::Reason { id: cluster.id, example: cluster.example, list: key }
            .to_string(),
        project: cluster.project.to_owned(),
        title: if reason.is_empty() { "No reason given".to_owned() } else { quoted(reason) },
        detail,
        url,
        needs_ticket: list == ReasonList::Lost && is_debt && tickets.is_empty(),
        tickets,
        ..Item::default()
    }
}

async fn by_file(db: &mut Db, survey: &Survey<'_>) -> Result<Group> {
    let Largest { clusters, total } = largest(db, survey, |changes| &changes.absent).await?;
    let items = clusters.iter().map(|(cluster, example)| Item {
        subject: Subject::File { id: cluster.id, example: cluster.example }.to_string(),
        project: cluster.project.to_owned(),
        title: quoted(&example.file),
        detail: format!("{} had a result before, and none now.", cluster.describe(survey)),
        url: cluster.url(survey, Change::NotRun, "file"),
        ..Item::default()
    });
    let url = survey.tests_url(&[("show", Change::NotRun.key())]);
    Ok(Group { total, ..Group::new("absent", "Not run, by file", Some(url), items.collect()) })
}

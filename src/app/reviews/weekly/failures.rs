//! The section on failures: new causes, causes that are back, older ones with and without a ticket,
//! and tests that became flakier.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    causes::NewCause,
    document::{Group, Item, Section, plain, quoted},
    recoveries,
    survey::Survey,
};
use crate::{
    app::{
        Result,
        failures::ranking::{self, Counted, InboxCause},
    },
    model::{CauseId, ShowCount, Target, TestName, text::few},
    store::{
        Db,
        failures::open_failures::FailureFilter,
        results::tests,
        reviews::{
            flakier::{self, Flakier},
            job_causes::JobCause,
        },
    },
    triage::{decisions::Subject, diff::Change, flakiness::FlickerTrend, impact::Cost},
};

const COMPONENTS_NAMED: usize = 3;
/// An older cause that turns this many jobs red is listed by its cost, and not by its age.
const COSTLY_JOBS: i64 = 4;
const TICKETED_SHOWN: usize = 12;

pub async fn section(
    db: &mut Db,
    survey: &Survey<'_>,
    new_causes: &[NewCause<'_>],
    job_causes: &[JobCause],
) -> Result<Section> {
    let mut flakier = flakier::find(db, &survey.lanes, survey.start, survey.end).await?;
    flakier.sort_by_key(|one| Reverse(one.trend.this_week.flickers));
    let examples = new_causes.iter().filter_map(|cause| cause.example);
    let named = Vec::from_iter(examples.chain(flakier.iter().map(|one| one.test)));
    let names = tests::names(db, &named).await?;

    let filter = FailureFilter { project: survey.project, ..FailureFilter::default() };
    let open = ranking::causes(db, survey.config, filter, Counted::All).await?;
    let mut new = Vec::new();
    let mut back = Vec::new();
    for cause in new_causes {
        let example = cause.example.and_then(|test| names.get(&test));
        let list = if cause.is_back { &mut back } else { &mut new };
        let cost = Cost { jobs: cause.places, tests: cause.failures, ..cost_now(&open, cause.id) };
        list.push((cost, new_item(survey, cause, example)));
    }
    for cause in job_causes {
        let cost = Cost { jobs: cause.jobs, ..cost_now(&open, cause.id) };
        new.push((cost, new_job_item(survey, cause, cost.blocked)));
    }
    let all_new = survey.tests_url(&[("show", Change::NewFailures.key())]);
    let mut groups = vec![
        Group::new("new", "Causes of new failures", Some(all_new.clone()), worst_first(new)),
        Group::new("back", "Back after a fix", Some(all_new), worst_first(back)),
    ];
    let waiting = ranking::causes(db, survey.config, filter, Counted::WithoutTicket).await?;
    let older = older_groups(survey, waiting, &groups);
    let ticketed = ticketed_group(survey, &open, &groups);
    groups.extend(older);
    groups.push(ticketed);
    groups.push(recoveries::group(db, survey).await?);
    let flakier = flakier.iter().filter_map(|one| Some(flakier_item(one, names.get(&one.test)?)));
    groups.push(Group::new("flakier", "Flakier than before", None, flakier.collect()));
    Ok(Section::new("Failures", "No failure is new, and each old one has a ticket.", groups))
}

/// What a cause that began in the week blocks today. All such causes are equally new.
fn cost_now(open: &[InboxCause], id: CauseId) -> Cost {
    let blocked = open.iter().find(|cause| cause.id == id).map_or(0, |cause| cause.blocked);
    Cost { blocked, failures: 1, ..Cost::default() }
}

/// A cause of both tests and jobs is listed once, where it costs more.
fn worst_first(mut items: Vec<(Cost, Item)>) -> Vec<Item> {
    items.sort_by_key(|(cost, _)| Reverse(cost.impact()));
    let mut seen = BTreeSet::new();
    let items = items.into_iter().map(|(_, item)| item);
    items.filter(|item| seen.insert((item.project.clone(), item.subject.clone()))).collect()
}

fn subjects<'a>(items: impl Iterator<Item = &'a Item>) -> BTreeSet<&'a str> {
    items.map(|item| item.subject.as_str()).collect()
}

fn is_among(cause: &InboxCause, subjects: &BTreeSet<&str>) -> bool {
    subjects.contains(Subject::Cause(cause.id).to_string().as_str())
}

/// The inbox's causes from before the week, less those that are listed as new.
fn older_groups(survey: &Survey<'_>, mut waiting: Vec<InboxCause>, new: &[Group]) -> [Group; 2] {
    let listed = subjects(new.iter().flat_map(|group| &group.items));
    waiting.retain(|old| {
        old.since < survey.start && old.snoozed_until.is_none() && !is_among(old, &listed)
    });
    let (costly, mut oldest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(|cause| {
        cause.blocked > 0 || cause.job_failures + cause.test_lanes >= COSTLY_JOBS
    });
    oldest.sort_by_key(|cause| (cause.since.date_naive(), Reverse(cause.failures)));
    let group = |key, title, filters: &[(&str, &str)], causes: &[InboxCause]| {
        let items =
            causes.iter().map(|cause| Item { needs_ticket: true, ..old_item(survey, cause) });
        Group::new(key, title, Some(survey.url("/inbox", filters)), items.collect())
    };
    [
        group("costly", "The costliest older ones without a ticket", &[], &costly),
        group("oldest", "The oldest without a ticket", &[("order", "oldest")], &oldest),
    ]
}

/// A ticket takes a cause out of the inbox, but the meeting should still know what it costs.
fn ticketed_group(survey: &Survey<'_>, open: &[InboxCause], new: &[Group]) -> Group {
    let shown_as_new = subjects(new.iter().flat_map(Group::shown));
    let ticketed = open.iter().filter(|cause| {
        !cause.tickets.is_empty()
            && cause.impact > 0
            && cause.since < survey.end
            && !is_among(cause, &shown_as_new)
    });
    let items =
        ticketed.map(|cause| Item { tickets: cause.tickets.clone(), ..old_item(survey, cause) });
    let all = Some(survey.url("/tickets", &[]));
    let group = Group::new("ticketed", "Still failing, with a ticket", all, items.collect());
    Group { top: TICKETED_SHOWN, ..group }
}

fn cause_item(project: &str, id: CauseId, title: &str) -> Item {
    Item {
        subject: Subject::Cause(id).to_string(),
        project: project.to_owned(),
        title: quoted(title),
        url: format!("/causes/{id}"),
        ..Item::default()
    }
}

fn new_item(survey: &Survey<'_>, cause: &NewCause<'_>, example: Option<&TestName>) -> Item {
    let failures = cause.failures.counting("new failure");
    let branches = plain(&Vec::from_iter(cause.branches.iter().copied()).join(", "));
    let targets = survey.listed(cause.targets.iter().copied());
    let example = example.map(|name| format!(", such as {}", quoted(name.leaf())));
    let example = example.unwrap_or_default();
    Item {
        detail: format!("{failures} in {} {branches} on {targets}{example}.", cause.project),
        tickets: cause.tickets.iter().cloned().collect(),
        needs_ticket: cause.tickets.is_empty(),
        ..cause_item(cause.project, cause.id, &cause.title)
    }
}

fn new_job_item(survey: &Survey<'_>, cause: &JobCause, blocked: i64) -> Item {
    let detail = format!(
        "{} in {} {} on {}.{}",
        cause.jobs.counting("new job failure"),
        cause.project,
        plain(&cause.branches.join(", ")),
        listed(survey, &cause.targets),
        reach(&cause.components, blocked),
    );
    Item {
        detail,
        tickets: cause.tickets.clone(),
        needs_ticket: cause.tickets.is_empty(),
        ..cause_item(&cause.project, cause.id, &cause.title)
    }
}

fn listed(survey: &Survey<'_>, targets: &[String]) -> String {
    survey.listed(&Vec::from_iter(targets.iter().map(|name| Target::from(name.as_str()))))
}

/// Sentences on the components that a cause hits and blocks, each after a space.
fn reach(components: &[String], blocked: i64) -> String {
    let mut sentences = String::new();
    if !components.is_empty() {
        let names = Vec::from_iter(components.iter().map(|name| quoted(name)));
        sentences += &format!(" It hits {}.", few(&names, COMPONENTS_NAMED));
    }
    if blocked > 0 {
        sentences += &format!(" It blocks {}.", blocked.counting("test suite"));
    }
    sentences
}

fn old_item(survey: &Survey<'_>, cause: &InboxCause) -> Item {
    let mut detail = format!(
        "{} in {} on {}, since {}.{}",
        cause.failures.counting("failure"),
        cause.projects.join(", "),
        listed(survey, &cause.targets),
        cause.since.date_naive(),
        reach(&cause.components, cause.blocked),
    );
    if let Some(name) = &cause.assignee {
        detail += &format!(" Assigned to {}.", quoted(name));
    }
    let project = if let [only] = &cause.projects[..] { only } else { "" };
    Item { detail, ..cause_item(project, cause.id, &cause.title) }
}

fn flakier_item(flakier: &Flakier, name: &TestName) -> Item {
    let FlickerTrend { this_week, before } = flakier.trend;
    Item {
        subject: Subject::Test(flakier.test).to_string(),
        project: flakier.project.clone(),
        title: quoted(&name.to_string()),
        detail: format!(
            "On {} it failed briefly in {} of {} runs, against {} of {} in the four weeks before.",
            flakier.target, this_week.flickers, this_week.runs, before.flickers, before.runs
        ),
        url: format!("/tests/{}", flakier.test),
        ..Item::default()
    }
}

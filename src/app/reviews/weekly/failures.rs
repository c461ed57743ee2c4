//! The section on failures: new causes, causes that are back, old ones without a ticket, and tests
//! that became flakier.

use std::cmp::Reverse;

use super::{
    causes::NewCause,
    document::{Group, Item, Section, plain, quoted},
    survey::Survey,
};
use crate::{
    app::Result,
    model::{CauseId, ShowCount, Target, TestName},
    store::{
        Db,
        failures::{
            inbox::{self, InboxCause},
            open_failures::FailureFilter,
        },
        results::tests,
        reviews::flakier::{self, Flakier},
    },
    triage::{decisions::Subject, diff::Change, flakiness::FlickerTrend},
};

pub async fn section(
    db: &mut Db,
    survey: &Survey<'_>,
    new_causes: &[NewCause<'_>],
) -> Result<Section> {
    let mut flakier = flakier::find(db, &survey.lanes, survey.start, survey.end).await?;
    flakier.sort_by_key(|one| Reverse(one.trend.this_week.flickers));
    let examples = new_causes.iter().filter_map(|cause| cause.example);
    let named = Vec::from_iter(examples.chain(flakier.iter().map(|one| one.test)));
    let names = tests::names(db, &named).await?;

    let mut new = Vec::new();
    let mut back = Vec::new();
    for cause in new_causes {
        let example = cause.example.and_then(|test| names.get(&test));
        let list = if cause.is_back { &mut back } else { &mut new };
        list.push(new_item(survey, cause, example));
    }
    let oldest = oldest_untriaged(db, survey, new_causes).await?;
    let oldest = oldest.iter().map(|cause| old_item(survey, cause));
    let flakier = flakier.iter().filter_map(|one| Some(flakier_item(one, names.get(&one.test)?)));

    let all_new = survey.tests_url(&[("show", Change::NewFailures.key())]);
    let inbox = survey.url("/inbox", &[]);
    let groups = vec![
        Group::new("new", "Causes of new failures", Some(all_new.clone()), new),
        Group::new("back", "Back after a fix", Some(all_new), back),
        Group::new("oldest", "The oldest without a ticket", Some(inbox), oldest.collect()),
        Group::new("flakier", "Flakier than before", None, flakier.collect()),
    ];
    Ok(Section::new("Failures", "No failure is new, and each old one has a ticket.", groups))
}

/// The inbox's causes from before the week, less those that the review lists as new.
async fn oldest_untriaged(
    db: &mut Db,
    survey: &Survey<'_>,
    new_causes: &[NewCause<'_>],
) -> Result<Vec<InboxCause>> {
    let filter = FailureFilter { project: survey.project, ..FailureFilter::default() };
    let mut waiting = inbox::list(db, filter).await?;
    waiting.retain(|old| {
        old.since < survey.start
            && old.snoozed_until.is_none()
            && new_causes.iter().all(|new| new.id != old.id)
    });
    waiting.sort_by_key(|cause| (cause.since.date_naive(), Reverse(cause.failures)));
    Ok(waiting)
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

fn old_item(survey: &Survey<'_>, cause: &InboxCause) -> Item {
    let targets = Vec::from_iter(cause.targets.iter().map(|name| Target::from(name.as_str())));
    let mut detail = format!(
        "{} in {} on {}, since {}.",
        cause.failures.counting("failure"),
        cause.projects.join(", "),
        survey.listed(&targets),
        cause.since.date_naive(),
    );
    if let Some(name) = &cause.assignee {
        detail += &format!(" Assigned to {}.", quoted(name));
    }
    let project = if let [only] = &cause.projects[..] { only } else { "" };
    Item { detail, needs_ticket: true, ..cause_item(project, cause.id, &cause.title) }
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

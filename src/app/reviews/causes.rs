//! New causes, causes that are back, old ones without a ticket, and tests that became flakier.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::Result;
use foldhash::HashMap;

use super::{Group, Item, Section, Survey, TargetWeek, document::quoted};
use crate::{
    model::{CauseId, ShowCount, Target, TestId},
    store::{
        Db,
        failures::{inbox, open_failures::FailureFilter},
        results::tests,
        reviews::{flakier, week_changes},
    },
};

#[derive(Default)]
struct NewCause<'a> {
    title: &'a str,
    failures: i64,
    targets: BTreeSet<&'a Target>,
    branches: BTreeSet<&'a str>,
    tickets: BTreeSet<String>,
    is_back: bool,
    example: Option<TestId>,
}

/// Also gives the number of causes among the new failures, in all and for each target.
pub async fn section(
    db: &mut Db,
    survey: &Survey<'_>,
    targets: &mut [TargetWeek],
) -> Result<(Section, usize)> {
    let tallies = || {
        survey.changes.iter().flat_map(|(lane, changes)| {
            changes.causes.iter().map(move |(cause, tally)| (lane, *cause, tally))
        })
    };
    let examples: Vec<_> = tallies()
        .flat_map(|(_, cause, tally)| {
            tally.examples.iter().map(move |&(lane, test)| (cause, lane, test))
        })
        .collect();
    let facts: HashMap<CauseId, _> = week_changes::cause_facts(db, &examples, survey.start)
        .await?
        .into_iter()
        .map(|facts| (facts.own, facts))
        .collect();
    let mut causes: BTreeMap<(&str, CauseId), NewCause<'_>> = BTreeMap::new();
    for (lane, facts, tally) in
        tallies().filter_map(|(lane, cause, tally)| Some((lane, facts.get(&cause)?, tally)))
    {
        let cause = causes.entry((&lane.project, facts.id)).or_default();
        (cause.title, cause.failures) = (&facts.title, cause.failures + tally.tests);
        cause.targets.insert(&lane.target);
        cause.branches.insert(&lane.branch);
        cause.tickets.extend(facts.tickets.iter().cloned());
        cause.is_back |= facts.is_back;
        cause.example = cause.example.or(tally.examples.first().map(|example| example.1));
    }
    for row in targets {
        row.new_causes = causes
            .iter()
            .filter(|((project, _), cause)| {
                *project == row.project && cause.targets.contains(&row.target)
            })
            .count();
    }
    let mut causes: Vec<_> = causes.into_iter().collect();
    causes.sort_by_key(|(_, cause)| Reverse((cause.targets.len(), cause.failures)));
    let mut flakier = flakier::find(db, &survey.lanes, survey.start, survey.end).await?;
    flakier.sort_by_key(|one| Reverse(one.now.0));
    let named: Vec<TestId> = causes
        .iter()
        .filter_map(|(_, cause)| cause.example)
        .chain(flakier.iter().map(|one| one.test))
        .collect();
    let names = tests::names(db, &named).await?;

    let new = |is_back: bool| {
        let items = causes.iter().filter(|(_, cause)| cause.is_back == is_back).map(
            |((project, id), cause)| {
                let example = cause
                    .example
                    .and_then(|id| names.get(&id))
                    .map(|name| format!(", such as {}", quoted(name.leaf())))
                    .unwrap_or_default();
                let branches =
                    Vec::from_iter(cause.branches.iter().copied()).join(", ").replace('`', "'");
                Item {
                    detail: format!(
                        "{} in {project} {branches} on {}{example}.",
                        cause.failures.counting("new failure"),
                        survey.listed(cause.targets.iter().copied())
                    ),
                    tickets: Vec::from_iter(cause.tickets.clone()),
                    needs_ticket: cause.tickets.is_empty(),
                    ..item(project, *id, cause.title)
                }
            },
        );
        items.collect()
    };
    let mut waiting =
        inbox::list(db, FailureFilter { project: survey.project, ..FailureFilter::default() })
            .await?;
    waiting.retain(|old| {
        old.since < survey.start
            && old.snoozed_until.is_none()
            && causes.iter().all(|((_, id), _)| *id != old.id)
    });
    waiting.sort_by_key(|cause| (cause.since.date_naive(), Reverse(cause.failures)));
    let waiting = waiting.iter().map(|cause| Item {
        detail: format!(
            "{} in {} on {}, since {}.{}",
            cause.failures.counting("failure"),
            cause.projects.join(", "),
            survey
                .listed(&cause.targets.iter().map(|name| name.as_str().into()).collect::<Vec<_>>()),
            cause.since.date_naive(),
            cause
                .assignee
                .as_ref()
                .map(|name| format!(" Assigned to {}.", quoted(name)))
                .unwrap_or_default(),
        ),
        needs_ticket: true,
        ..item(if let [only] = &cause.projects[..] { only } else { "" }, cause.id, &cause.title)
    });
    let flakier = flakier.iter().filter_map(|one| {
        Some(Item {
            subject: format!("test {}", one.test),
            project: one.project.clone(),
            title: quoted(&names.get(&one.test)?.to_string()),
            detail: format!("On {} it failed briefly in {} of {} runs, against {} of {} in the four weeks before.", one.target, one.now.0, one.now.1, one.before.0, one.before.1),
            url: format!("/tests/{}", one.test),
            ..Item::default()
        })
    });
    let all_new = || Some(survey.tests_url(&[("show", "new_failures")]));
    let groups = vec![
        Group::new("new", "Causes of new failures", all_new(), new(false)),
        Group::new("back", "Back after a fix", all_new(), new(true)),
        Group::new(
            "oldest",
            "The oldest without a ticket",
            Some(survey.url("/inbox", &[])),
            waiting.collect(),
        ),
        Group::new("flakier", "Flakier than before", None, flakier.collect()),
    ];
    Ok((
        Section::new("Failures", "No failure is new, and each old one has a ticket.", groups),
        causes.len(),
    ))
}

fn item(project: &str, id: CauseId, title: &str) -> Item {
    Item {
        subject: format!("cause {id}"),
        project: project.to_owned(),
        title: quoted(title),
        url: format!("/causes/{id}"),
        ..Item::default()
    }
}

//! Coverage lost and regained, and the skips that need a decision.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::Result;
use foldhash::HashMap;

use super::{
    Group, Item, Section, Survey,
    document::{ITEMS_KEPT, quoted},
};
use crate::{
    model::{Finding, Outcome, ShowCount, SkipId, SkipState, Target, TestId, TestName, Time},
    recognize::TicketScope,
    store::{
        Db,
        results::tests,
        reviews::{
            category_rules,
            decisions::MeetingDecision,
            week_changes::{Tally, WeekChanges},
        },
        skips::ledger::{self, Outline, SkipFilter},
    },
    triage::categories,
};

/// Tests of one project with the same reason or file.
#[derive(Default)]
struct Bunch<'a> {
    tests: i64,
    targets: Vec<&'a Target>,
    example: Option<TestId>,
}

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let mut groups = vec![
        by_reason(db, survey, ("lost", "Newly skipped, by reason"), |changes| &changes.lost)
            .await?,
        by_file(db, survey).await?,
        by_reason(db, survey, ("regained", "Running again, by former reason"), |changes| {
            &changes.regained
        })
        .await?,
    ];
    let mut all =
        ledger::find(db, SkipFilter { project: survey.project, ..SkipFilter::default() }).await?;
    all.sort_by_key(|skip| (Reverse(skip.failing), skip.added_at));
    // Those known only from reports are in the lists above, and come and go with the category rules.
    let in_week = |skip: &Outline, at: Option<Time>| {
        skip.mechanism != "reported"
            && skip.state != SkipState::Pending
            && at.is_some_and(|at| (survey.start..survey.end).contains(&at))
    };
    let has = |skip: &Outline, finding| {
        skip.state == SkipState::Active && skip.findings.contains(&finding)
    };
    type Fits<'a> = &'a (dyn Fn(&Outline) -> bool + Sync);
    let lists: [(_, _, _, Fits<'_>); 6] = [
        ("added", "Skips added", None, &|skip| in_week(skip, skip.added_at)),
        ("removed", "Skips removed", None, &|skip| in_week(skip, skip.removed_at)),
        ("due", "Skips to revisit", Some(Finding::Overdue), &|skip| {
            skip.is_current() && skip.revisit_on.is_some_and(|day| day <= survey.week.sunday())
        }),
        ("ineffective", "Skips that do nothing", Some(Finding::Ineffective), &|skip| {
            has(skip, Finding::Ineffective)
        }),
        ("untracked", "Skips without a ticket", Some(Finding::Untracked), &|skip| {
            has(skip, Finding::Untracked)
        }),
        ("removable", "Skips that can go", Some(Finding::Removable), &|skip| {
            has(skip, Finding::Removable)
        }),
    ];
    let lists = lists.map(|(key, title, finding, fits)| {
        let ids: Vec<SkipId> = all.iter().filter(|skip| fits(skip)).map(|skip| skip.id).collect();
        (key, title, finding, ids)
    });
    let shown = lists.iter().flat_map(|(.., ids)| ids.iter().take(ITEMS_KEPT)).copied();
    let shown = ledger::get(db, &Vec::from_iter(BTreeSet::from_iter(shown))).await?;
    let shown: HashMap<SkipId, _> = shown.into_iter().map(|skip| (skip.id, skip)).collect();
    for (key, title, finding, ids) in lists {
        let items = ids.iter().take(ITEMS_KEPT).filter_map(|id| shown.get(id)).map(|skip| {
            let evidence = match finding {
                Some(Finding::Overdue) => skip.revisit_on.map(|day| format!(" Due on {day}.")),
                Some(Finding::Untracked) => {
                    skip.added_at.map(|at| format!(" Added on {}.", at.date_naive()))
                }
                _ => skip
                    .evidence
                    .iter()
                    .find(|one| Some(one.finding) == finding)
                    .map(|one| format!(" {}", one.evidence)),
            };
            let branch = skip.branch.as_deref().unwrap_or("all branches").replace('`', "'");
            Item {
                subject: format!("skip {}", skip.id),
                title: quoted(&skip.pattern),
                detail: format!(
                    "In {} of {} ({branch}); it covers {}.{}",
                    quoted(&skip.place()),
                    skip.project,
                    skip.tests.counting("known test"),
                    evidence.unwrap_or_default()
                ),
                url: format!("/skips/{}", skip.id),
                needs_ticket: skip.has(Finding::Untracked),
                project: skip.project.clone(),
                tickets: skip.tickets.clone(),
                ..Item::default()
            }
        });
        let filter = finding
            .map_or(("state", if key == "removed" { key } else { "active" }), |finding| {
                ("finding", finding.as_str())
            });
        groups.push(Group {
            total: ids.len(),
            ..Group::new(key, title, Some(survey.url("/skips", &[filter])), items.collect())
        });
    }
    Ok(Section::new(
        "Coverage and skips",
        "Coverage is as it was, and no skip needs a decision.",
        groups,
    ))
}

/// The largest first, by project and by the id of their reason or file.
fn bunches<'a>(
    survey: &'a Survey<'_>,
    tallies: fn(&WeekChanges) -> &BTreeMap<i32, Tally>,
) -> Vec<((&'a str, i32), Bunch<'a>)> {
    let mut all: BTreeMap<_, Bunch<'_>> = BTreeMap::new();
    for (lane, changes) in &survey.changes {
        for (&id, tally) in tallies(changes) {
            let bunch = all.entry((lane.project.as_str(), id)).or_default();
            bunch.tests += tally.tests;
            bunch.targets.push(&lane.target);
            bunch.example = bunch.example.or(tally.examples.first().map(|example| example.1));
        }
    }
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|(_, bunch)| Reverse(bunch.tests));
    all
}

async fn examples(
    db: &mut Db,
    bunches: &[((&str, i32), Bunch<'_>)],
) -> Result<HashMap<TestId, TestName>> {
    Ok(tests::names(
        db,
        &bunches.iter().take(ITEMS_KEPT).filter_map(|(_, bunch)| bunch.example).collect::<Vec<_>>(),
    )
    .await?)
}

async fn by_reason(
    db: &mut Db,
    survey: &Survey<'_>,
    (key, title): (&str, &str),
    tallies: fn(&WeekChanges) -> &BTreeMap<i32, Tally>,
) -> Result<Group> {
    let (all, is_lost) = (bunches(survey, tallies), key == "lost");
    let (reasons, names) = (
        tests::reasons(db, &all.iter().map(|((_, id), _)| *id).collect::<Vec<_>>()).await?,
        examples(db, &all).await?,
    );
    let mut items = Vec::new();
    for ((project, id), bunch) in all.iter().take(ITEMS_KEPT) {
        let (reason, rules) =
            (reasons.get(id).map_or("", String::as_str), category_rules::load(db, project).await?);
        let Some((test, name)) = bunch.example.and_then(|test| Some((test, names.get(&test)?)))
        else {
            continue;
        };
        let category = rules.for_message(reason).of_test(&name.to_string());
        let is_debt = categories::is_debt(category);
        let sorted = category
            .map(|found| {
                format!(
                    " Category: {}{}.",
                    found.name.replace('`', "'"),
                    if is_debt { "" } else { ", which is not ROCm's debt" }
                )
            })
            .unwrap_or_default();
        let tickets = survey.config.tickets.tickets(reason, TicketScope::default());
        items.push(Item {
            subject: format!("reason {id} {test} {key}"),
            project: (*project).to_owned(),
            title: if reason.is_empty() { "No reason given".to_owned() } else { quoted(reason) },
            detail: format!(
                "{} of {project} on {}, such as {}.{sorted}",
                bunch.tests.counting("test"),
                survey.listed(bunch.targets.iter().copied()),
                quoted(name.leaf())
            ),
            url: if is_lost {
                survey.tests_url(&[
                    ("project", *project),
                    ("show", "newly_skipped"),
                    ("reason", &id.to_string()),
                ])
            } else {
                format!("/tests/{test}")
            },
            needs_ticket: is_lost && is_debt && tickets.is_empty(),
            tickets,
            ..Item::default()
        });
    }
    Ok(Group {
        total: all.len(),
        ..Group::new(
            key,
            title,
            is_lost.then(|| survey.tests_url(&[("show", "newly_skipped")])),
            items,
        )
    })
}

async fn by_file(db: &mut Db, survey: &Survey<'_>) -> Result<Group> {
    let all = bunches(survey, |changes| &changes.absent);
    let names = examples(db, &all).await?;
    let items = all.iter().filter_map(|((project, id), bunch)| {
        Some(Item {
            subject: format!("file {id} {}", bunch.example?),
            project: (*project).to_owned(),
            title: quoted(&names.get(&bunch.example?)?.file),
            detail: format!(
                "{} of {project} on {} had a result before, and none now.",
                bunch.tests.counting("test"),
                survey.listed(bunch.targets.iter().copied())
            ),
            url: survey.tests_url(&[
                ("project", *project),
                ("show", "not_run"),
                ("file", &id.to_string()),
            ]),
            ..Item::default()
        })
    });
    Ok(Group {
        total: all.len(),
        ..Group::new(
            "absent",
            "Not run, by file",
            Some(survey.tests_url(&[("show", "not_run")])),
            items.collect(),
        )
    })
}

/// How the test that stood for a reason or a file is doing now.
pub async fn since(
    db: &mut Db,
    survey: &Survey<'_>,
    decision: &MeetingDecision,
) -> Result<Option<String>> {
    let id = decision.subject.split(' ').nth(2).and_then(|id| id.parse().ok()).unwrap_or(0);
    let Some(test) = tests::get(db, TestId(id)).await? else { return Ok(None) };
    let history = tests::history(db, test.key, &survey.live, 1).await?;
    let mut by_outcome: BTreeMap<Outcome, Vec<&Target>> = BTreeMap::new();
    for (lane, outcome) in
        survey.live.iter().filter_map(|lane| Some((lane, history.get(&lane.id)?.last()?.outcome?)))
    {
        by_outcome.entry(outcome).or_default().push(&lane.target);
    }
    let told: Vec<String> = by_outcome
        .into_iter()
        .map(|(outcome, targets)| format!("{outcome} on {}", survey.listed(targets)))
        .collect();
    Ok(Some(format!(
        "In the latest runs, {}: {}.",
        quoted(test.name.leaf()),
        if told.is_empty() { "not run".to_owned() } else { told.join("; ") }
    )))
}

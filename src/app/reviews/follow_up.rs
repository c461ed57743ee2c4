//! Earlier decisions, with what CI has shown since; and this week's, beside their items.

use anyhow::Result;
use chrono::Utc;

use super::{Group, Item, Section, Survey};
use crate::{
    app::pulls::{Presence, backports},
    model::{Outcome, PullId, ShowCount, SkipId, TestId, Week},
    store::{
        Db,
        failures::{
            causes,
            open_failures::{self, FailureFilter},
            tickets,
        },
        pulls::summaries,
        results::tests,
        reviews::decisions::MeetingDecision,
        skips::ledger,
    },
};

pub async fn section(
    db: &mut Db,
    survey: &Survey<'_>,
    decided: &[MeetingDecision],
) -> Result<Section> {
    let (week, today) =
        (survey.week.to_string(), Utc::now().date_naive().min(survey.week.sunday()));
    let mut lists: [Vec<Item>; 3] = Default::default();
    for decision in decided.iter().filter(|decision| decision.week < week) {
        let is_done = decision.done_in.as_ref() == Some(&week);
        let late =
            if !is_done && decision.due.is_some_and(|due| due < today) { "Overdue. " } else { "" };
        lists[if is_done {
            1
        } else if decision.is_action() {
            0
        } else {
            2
        }]
        .push(Item {
            detail: format!("{late}{}", since(db, survey, decision).await?.unwrap_or_default())
                .trim()
                .to_owned(),
            earlier: Some(decision.clone()),
            subject: format!("decision {}", decision.id),
            ..item_of(decision)
        });
    }
    let [open, done, plain] = lists;
    let groups = vec![
        Group::whole("actions", "Open actions", open),
        Group::whole("done", "Done", done),
        Group::whole("decided", "Decided last time", plain),
    ];
    Ok(Section::new("Last week's actions", "No action is open.", groups))
}

fn item_of(decision: &MeetingDecision) -> Item {
    Item {
        subject: decision.subject.clone(),
        project: decision.project.clone(),
        title: decision.title.clone(),
        url: decision.url.clone(),
        ..Item::default()
    }
}

/// A decision stays in view even if its item has since left the lists.
pub fn attach(sections: &mut [Section], decided: &[MeetingDecision], week: Week) {
    let mut homeless = Vec::new();
    for decision in decided.iter().filter(|decision| decision.week == week.to_string()) {
        let mut items = sections
            .iter_mut()
            .flat_map(|section| &mut section.groups)
            .flat_map(|group| &mut group.items);
        match items
            .find(|item| (&item.subject, &item.project) == (&decision.subject, &decision.project))
        {
            Some(item) => item.decision = Some(decision.clone()),
            None => homeless.push(Item { decision: Some(decision.clone()), ..item_of(decision) }),
        }
    }
    if let Some(section) = sections.last_mut().filter(|_| !homeless.is_empty()) {
        section.groups.push(Group::whole("other", "Also decided this week", homeless));
    }
}

async fn since(
    db: &mut Db,
    survey: &Survey<'_>,
    decision: &MeetingDecision,
) -> Result<Option<String>> {
    let (kind, id) = decision.subject.split_once(' ').unwrap_or_default();
    let filter = FailureFilter {
        project: Some(decision.project.as_str()).filter(|name| !name.is_empty()),
        ..FailureFilter::default()
    };
    Ok(match kind {
        "cause"
            if let Ok(id) = id.parse()
                && let Some(cause) = causes::get(db, id).await? =>
        {
            let counts = open_failures::counts_by_lane(
                db,
                FailureFilter { causes: Some(&[cause.id]), ..filter },
            )
            .await?;
            let on = survey.listed(
                survey
                    .live
                    .iter()
                    .filter(|lane| counts.contains_key(&lane.id))
                    .map(|lane| &lane.target),
            );
            let sum: open_failures::StateCounts = counts.into_values().sum();
            Some(match (sum.new + sum.failing, sum.not_run) {
                (0, 0) => "No failure of it is open now.".to_owned(),
                (0, hidden) => {
                    format!("Not fixed: {} not run since, on {on}.", hidden.counting("failure"))
                }
                (failing, _) => format!("It still has {}, on {on}.", failing.counting("failure")),
            })
        }
        "skip" if let Ok(id) = id.parse() => {
            ledger::get(db, &[SkipId(id)]).await?.pop().map(|skip| match skip.removed_at {
                Some(at) => format!("It was removed on {}.", at.date_naive()),
                None => format!(
                    "It is still there. {}",
                    skip.evidence.first().map_or("", |one| &one.evidence)
                ),
            })
        }
        "ticket" => tickets::list(db, None, Some(id))
            .await?
            .pop()
            .map(|ticket| super::tracking::standing(&ticket)),
        "lane" => survey.live.iter().find(|lane| lane.id.to_string() == id).map(|lane| {
            format!(
                "Its last run, on {}, was {}.",
                lane.latest_ran_at.date_naive(),
                if lane.complete { "complete" } else { "incomplete" }
            )
        }),
        "test"
            if let Ok(id) = id.parse()
                && let Some(test) = tests::get(db, TestId(id)).await? =>
        {
            let history = tests::history(db, test.key, &survey.live, 30).await?;
            let ran: Vec<Outcome> = history
                .values()
                .flatten()
                .filter(|point| point.ran_at >= survey.start)
                .filter_map(|point| point.outcome)
                .filter(|outcome| outcome.ran())
                .collect();
            Some(format!(
                "It failed in {} of {} since this week began.",
                ran.iter().filter(|outcome| outcome.had_failure()).count(),
                ran.len().counting("run")
            ))
        }
        "pull" if let Ok(id) = id.parse() => {
            let members = summaries::members(db, &[PullId(id)]).await?;
            backports::of_change(db, survey.config, &decision.project, members).await?.map(|row| {
                match row.cells.iter().any(|cell| cell.state == Presence::Missing) {
                    true => super::tracking::gaps_of(&row),
                    false => "It is missing on no release branch now.".to_owned(),
                }
            })
        }
        "reason" | "file" => super::coverage::since(db, survey, decision).await?,
        _ => None,
    })
}

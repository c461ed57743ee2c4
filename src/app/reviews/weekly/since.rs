//! What CI has shown of a decision's subject since the decision was made.

use std::collections::BTreeMap;

use super::{document::quoted, survey::Survey, time, tracking};
use crate::{
    app::{Result, pulls::backports},
    model::{CauseId, LaneId, Outcome, PullId, ShowCount, SkipId, Target, TestId},
    store::{
        Db,
        failures::{
            causes,
            open_counts::{self, StateCounts},
            open_failures::FailureFilter,
            tickets,
        },
        pulls::summaries,
        results::tests,
        skips::ledger,
    },
    triage::decisions::{MeetingDecision, Subject},
};

/// `None` if the subject is gone, or is none that CI can speak of.
pub async fn news_of(
    db: &mut Db,
    survey: &Survey<'_>,
    decision: &MeetingDecision,
) -> Result<Option<String>> {
    let Some(subject) = Subject::parse(&decision.subject) else { return Ok(None) };
    match subject {
        Subject::Cause(id) => of_cause(db, survey, id, decision.only_project()).await,
        Subject::Skip(id) => of_skip(db, id).await,
        Subject::Ticket(key) => of_ticket(db, key).await,
        Subject::Lane(id) => Ok(of_lane(survey, id)),
        Subject::Slower(id) => time::news_of(db, survey, id, false).await,
        Subject::NearLimit(id) => time::news_of(db, survey, id, true).await,
        Subject::Test(id) => of_flaky_test(db, survey, id).await,
        Subject::Pull(id) => of_backport(db, survey, id, &decision.project).await,
        Subject::Reason { example, .. } | Subject::File { example, .. } => {
            of_example(db, survey, example).await
        }
        Subject::Source(_) | Subject::Decision(_) | Subject::Topic(_) => Ok(None),
    }
}

async fn of_cause(
    db: &mut Db,
    survey: &Survey<'_>,
    id: CauseId,
    project: Option<&str>,
) -> Result<Option<String>> {
    let Some(cause) = causes::get(db, id).await? else { return Ok(None) };
    let filter = FailureFilter { project, causes: Some(&[cause.id]), ..FailureFilter::default() };
    let counts = open_counts::by_lane(db, filter).await?;
    let lanes = survey.live.iter().filter(|lane| counts.contains_key(&lane.id));
    let targets = survey.listed(lanes.map(|lane| &lane.target));
    let sum: StateCounts = counts.into_values().sum();
    let failing = sum.new + sum.failing;
    Ok(Some(if failing > 0 {
        format!("It still has {}, on {targets}.", failing.counting("failure"))
    } else if sum.not_run > 0 {
        format!("Not fixed: {} not run since, on {targets}.", sum.not_run.counting("failure"))
    } else {
        "No failure of it is open now.".to_owned()
    }))
}

async fn of_skip(db: &mut Db, id: SkipId) -> Result<Option<String>> {
    let Some(skip) = ledger::get(db, &[id]).await?.pop() else { return Ok(None) };
    let evidence = skip.evidence.first().map_or("", |one| &one.evidence);
    Ok(Some(match skip.removed_at {
        Some(at) => format!("It was removed on {}.", at.date_naive()),
        None => format!("It is still there. {evidence}"),
    }))
}

async fn of_ticket(db: &mut Db, key: &str) -> Result<Option<String>> {
    let found = tickets::get(db, key).await?;
    Ok(Some(tracking::ticket_standing(&found)))
}

fn of_lane(survey: &Survey<'_>, id: LaneId) -> Option<String> {
    let lane = survey.live.iter().find(|lane| lane.id == id)?;
    let state = if lane.complete { "complete" } else { "incomplete" };
    Some(format!("Its last run, on {}, was {state}.", lane.latest_ran_at.date_naive()))
}

async fn of_flaky_test(db: &mut Db, survey: &Survey<'_>, id: TestId) -> Result<Option<String>> {
    let Some(test) = tests::get(db, id).await? else { return Ok(None) };
    let runs_per_lane = 30;
    let history = tests::history(db, test.key, &survey.live, runs_per_lane).await?;
    let recent = history.values().flatten().filter(|point| point.ran_at >= survey.start);
    let outcomes = recent.filter_map(|point| point.outcome);
    let ran = Vec::from_iter(outcomes.filter(|outcome| outcome.ran()));
    let failed = ran.iter().filter(|outcome| outcome.had_failure()).count();
    let runs = ran.len().counting("run");
    Ok(Some(format!("It failed in {failed} of {runs} since this week began.")))
}

async fn of_backport(
    db: &mut Db,
    survey: &Survey<'_>,
    id: PullId,
    project: &str,
) -> Result<Option<String>> {
    let members = summaries::members(db, &[id]).await?;
    let Some(backport) = backports::of_change(db, survey.config, project, members).await? else {
        return Ok(None);
    };
    let missing = tracking::where_missing(&backport);
    Ok(Some(missing.unwrap_or_else(|| "It is missing on no release branch now.".to_owned())))
}

/// Of the test that stood for a skip reason or a file.
async fn of_example(db: &mut Db, survey: &Survey<'_>, id: TestId) -> Result<Option<String>> {
    let Some(test) = tests::get(db, id).await? else { return Ok(None) };
    let history = tests::history(db, test.key, &survey.live, 1).await?;
    let mut by_outcome: BTreeMap<Outcome, Vec<&Target>> = BTreeMap::new();
    for lane in &survey.live {
        let latest = history.get(&lane.id).and_then(|points| points.last()?.outcome);
        if let Some(outcome) = latest {
            by_outcome.entry(outcome).or_default().push(&lane.target);
        }
    }
    let results: Vec<String> = by_outcome
        .into_iter()
        .map(|(outcome, targets)| format!("{outcome} on {}", survey.listed(targets)))
        .collect();
    let results = if results.is_empty() { "not run".to_owned() } else { results.join("; ") };
    Ok(Some(format!("In the latest runs, {}: {results}.", quoted(test.name.leaf()))))
}

//! `/runs/{id}`: one run, what changed in it, and its jobs and gaps.

use askama::Template;
use axum::extract::{Path, State};

use crate::{
    app::results::test_rows::{self, TestRow},
    model::{Outcome, Purpose, RunId},
    store::{
        Window,
        results::{
            diffs::Diff,
            outcomes::{Outcomes, TestKey},
            run_details::{self, Check, Origin, RunJob, RunReport},
            runs::{self, RunSummary},
        },
    },
    triage::diff::Change,
    web::{
        AppState,
        error::{self, PageError, PageResult},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;
const REPORTS_PREVIEW: Window = Window { offset: 0, limit: 8 };
const OUTCOMES: [Outcome; 5] =
    [Outcome::Failed, Outcome::Flaky, Outcome::Passed, Outcome::Skipped, Outcome::Xfailed];

#[derive(Template)]
#[template(path = "results/run.html")]
struct RunPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    run: &'a RunSummary,
    origin: Origin,
    before: Option<RunSummary>,
    after: Option<RunId>,
    outcome_tiles: Vec<Tile>,
    change_tiles: Vec<Tile>,
    /// `None` where the page lists the reports instead.
    tests: Option<Vec<TestRow>>,
    jobs: Vec<RunJob>,
    checks: Vec<Check>,
    reports: Vec<RunReport>,
    pager: Pager,
}

impl RunPage<'_> {
    fn infrastructure_failures(&self) -> Vec<&RunJob> {
        self.jobs.iter().filter(|job| job.infrastructure && !job.is_superseded).collect()
    }

    fn failures_not_shown(&self) -> i32 {
        self.reports.iter().map(|report| report.not_shown).fold(0, i32::saturating_add)
    }
}

pub async fn show(State(app): AppState, Path(id): Path<String>, params: Link) -> PageResult {
    let run_id = RunId(error::parse_id(&id, "run")?);
    let mut db = app.store.snapshot().await?;
    let run = runs::get(&mut db, run_id).await?.ok_or_else(|| error::missing("run", &id))?;
    let (before, after) = runs::neighbours(&mut db, run_id).await?;
    let outcomes =
        Outcomes::load(&mut db, &Vec::from_iter(before.into_iter().chain([run_id])), None).await?;
    let diff = before.map(|before| Diff::of(&outcomes, before, run_id));

    let shown = params.get("show").unwrap_or("failed");
    let tile = |key: &'static str, mark, label, count| Tile {
        mark,
        label,
        count,
        url: params.with("show", key).to_string(),
        is_current: key == shown,
    };
    let keys = (shown != "reports")
        .then(|| listed(&outcomes, diff.as_ref(), run_id, shown))
        .transpose()?;
    let window = params.window(ROWS_PER_PAGE)?;
    let reports = run_details::reports(
        &mut db,
        run_id,
        if keys.is_some() { REPORTS_PREVIEW } else { window },
    )
    .await?;
    let (tests, pager) = match keys {
        Some(keys) => {
            let rows = test_rows::load(&mut db, &outcomes, before, run_id, &keys, window).await?;
            let pager = params.pager(window, rows.len(), Some(keys.len() as i64));
            (Some(rows), pager)
        }
        None => (
            None,
            params.pager(window, reports.len(), reports.first().map(|report| report.of_reports)),
        ),
    };
    let change_tiles = diff.iter().flat_map(|diff| {
        Change::ALL.map(|change| {
            tile(change.key(), mark_of(change), change.label(), diff.tests(change).len() as i64)
        })
    });
    frame::render(&RunPage {
        frame: Frame::new(&app, "/runs"),
        params: &params,
        run: &run,
        origin: run_details::origin(&mut db, run_id).await?,
        before: match before {
            Some(before) => runs::get(&mut db, before).await?,
            None => None,
        },
        after,
        outcome_tiles: OUTCOMES
            .map(|o| tile(o.as_str(), o.as_str(), o.as_str(), run.counts.of(o).into()))
            .into(),
        change_tiles: change_tiles.collect(),
        tests,
        jobs: run_details::jobs(&mut db, &[run_id]).await?,
        checks: run_details::other_checks(&mut db, run_id).await?,
        reports,
        pager,
    })
}

/// The tests with an outcome, or with a change since the run before.
pub fn listed(
    outcomes: &Outcomes,
    diff: Option<&Diff>,
    run: RunId,
    list: &str,
) -> PageResult<Vec<TestKey>> {
    if let Some(outcome) = OUTCOMES.into_iter().find(|outcome| outcome.as_str() == list) {
        return Ok(outcomes.with_outcome(run, outcome));
    }
    let change = Change::ALL
        .into_iter()
        .find(|change| change.key() == list)
        .ok_or_else(|| PageError::BadRequest(format!("A run has no list called “{list}”.")))?;
    Ok(diff.map(|diff| diff.tests(change).to_vec()).unwrap_or_default())
}

fn mark_of(change: Change) -> &'static str {
    match change {
        Change::NewFailures => "new",
        Change::StillFailing => "failing",
        Change::Fixed => "passed",
        Change::NewlySkipped => "skipped",
        Change::NotRun => "not-run",
    }
}

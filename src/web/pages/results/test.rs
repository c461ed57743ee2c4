//! `/tests/{id}`: one test on every target and branch.

use askama::Template;
use axum::extract::{Path, State};

use crate::{
    app::failures::rows::{self, FailureRow},
    model::{Outcome, TestId},
    recognize::{TicketScope, repro},
    store::{
        Window,
        failures::open_failures::{self, FailureFilter},
        pulls::summaries::{self, PullBrief},
        results::{
            lanes::{self, LiveLane},
            tests::{self, HistoryPoint, SeenError, Test},
        },
        skips::ledger::{self, Skip, SkipFilter},
    },
    triage::behaviour::Behaviour,
    web::{
        AppState,
        error::{self, PageResult},
        link::Link,
        pages::{
            failures::rows::Columns,
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const RUNS_PER_STRIP: i64 = 45;
const MAX_SKIPS: Window = Window { offset: 0, limit: 50 };

#[derive(Template)]
#[template(path = "results/test.html")]
struct TestPage<'a> {
    frame: Frame<'a>,
    test: &'a Test,
    command: Option<String>,
    failures: Vec<FailureRow>,
    columns: Columns,
    branches: Vec<Vec<Strip<'a>>>,
    errors: Vec<SeenError>,
    skips: Vec<Skip>,
    pulls: Vec<PullBrief>,
}

struct Strip<'a> {
    lane: &'a LiveLane,
    points: &'a [HistoryPoint],
    /// Before its open failure, which may be before the first point.
    has_passed: bool,
    /// Why the newest run skipped it, and the tickets named there.
    reason: Option<(&'a str, Vec<String>)>,
}

impl Strip<'_> {
    fn behaviour(&self) -> Behaviour {
        Behaviour::of(
            &self.points.iter().map(|point| (point.ran_at, point.outcome)).collect::<Vec<_>>(),
            self.has_passed,
        )
    }

    fn was_skipped(&self) -> bool {
        self.points.last().is_some_and(|point| point.outcome.is_some_and(|outcome| !outcome.ran()))
    }

    fn link(&self) -> Link {
        Link::at(format!("/targets/{}", self.lane.target))
            .with("project", &self.lane.project)
            .with("branch", &self.lane.branch)
    }
}

pub async fn show(State(app): AppState, Path(id): Path<String>) -> PageResult {
    let frame = Frame::new(&app, "");
    let test_id = TestId(error::parse_id(&id, "test")?);
    let mut db = app.store.snapshot().await?;
    let test = tests::get(&mut db, test_id).await?.ok_or_else(|| error::missing("test", &id))?;
    let lanes = lanes::live(&mut db, Some(&test.project)).await?;
    let history = tests::history(&mut db, test.key, &lanes, RUNS_PER_STRIP).await?;
    let filter = FailureFilter {
        project: Some(&test.project),
        test: Some(test_id),
        ..FailureFilter::default()
    };
    let mut open = open_failures::list(&mut db, filter, Window::ALL, &app.config.tickets).await?;
    open.sort_by_cached_key(|f| (f.branch.clone(), app.config.targets.sort_key(&f.target)));
    let failed =
        history.values().flatten().filter(|point| point.outcome.is_some_and(Outcome::had_failure));
    let failed_runs: Vec<i64> =
        failed.map(|point| point.run.0).chain(open.iter().map(|f| f.last_failure.run.0)).collect();
    let errors = tests::errors(&mut db, test_id, &failed_runs).await?;
    let reason_ids: Vec<i32> =
        history.values().filter_map(|points| points.last()?.reason_id).collect();
    let reasons = tests::reasons(&mut db, &reason_ids).await?;
    let skips = ledger::list(
        &mut db,
        SkipFilter { covering: Some(test_id), ..SkipFilter::default() },
        MAX_SKIPS,
    )
    .await?;
    let failures = rows::build(&mut db, &app.config, &lanes, open).await?;
    let pulls = summaries::about(&mut db, None, Some(test_id)).await?;
    db.commit().await?;

    let strips_of = |branch| {
        let mut strips = Vec::new();
        for lane in branch as &[LiveLane] {
            let Some(points) =
                history.get(&lane.id).filter(|all| all.iter().any(|p| p.outcome.is_some()))
            else {
                continue;
            };
            let scope = TicketScope { repository: lane.repository.as_deref(), upstream: None };
            let reason = points.last().and_then(|point| reasons.get(&point.reason_id?));
            strips.push(Strip {
                lane,
                points,
                has_passed: failures
                    .iter()
                    .any(|row| row.failure.lane == lane.id && row.failure.last_pass.is_some()),
                reason: reason.map(|text| (text.as_str(), app.config.tickets.tickets(text, scope))),
            });
        }
        strips.sort_by_cached_key(|strip| app.config.targets.sort_key(&strip.lane.target));
        strips
    };
    let printed = errors.iter().flat_map(|error| [error.message.as_str(), &error.trace]);
    frame::render(&TestPage {
        command: repro::command(&test.name, printed),
        branches: lanes
            .chunk_by(LiveLane::is_on_branch_of)
            .map(strips_of)
            .filter(|strips| !strips.is_empty())
            .collect(),
        frame,
        test: &test,
        failures,
        columns: Columns { test: false, lane: true, elsewhere: false, messages: true },
        errors,
        skips,
        pulls,
    })
}

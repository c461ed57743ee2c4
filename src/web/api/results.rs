//! Lanes, runs and tests.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    call::Call,
    old_paging::{Listed, Seek},
    routes::Routes,
};
use crate::{
    app::results::test_rows::{self, TestRow},
    model::{CauseId, Outcome, RunId, TestId, TestName, Time},
    recognize::repro,
    store::{
        Db, Window,
        failures::{
            inbox,
            open_failures::{self, FailureFilter, OpenFailure, StateCounts},
        },
        pulls::summaries::{self, PullBrief},
        results::{
            diffs::Diff,
            lanes::LiveLane,
            outcomes::Outcomes,
            run_details::{self, Check, Origin, RunJob, RunReport},
            runs::{self, RunFilter, RunSummary},
            tests::{self, HistoryPoint, SeenError},
        },
        skips::ledger::{self, Skip, SkipFilter},
    },
    web::{
        error::{self, PageResult},
        pages::results::{compare::Compared, run, search::Matches},
    },
};

pub fn declare(api: &mut Routes) {
    api.get(
        "/lanes",
        "The live lanes of branches, with their open failures",
        "project after limit",
        lanes,
    );
    api.get(
        "/failures",
        "Tests that failed when they last ran",
        "project branch target variant cause state=new|failing|not-run after limit",
        open_failures,
    );
    api.get("/runs", "Runs, newest first", "project branch target after limit", list_runs);
    api.get("/runs/{id}", "A run with its jobs and reports", "", get_run);
    api.get("/runs/{id}/tests", "A run's tests by outcome, or by change since the run before", "show=failed|flaky|passed|skipped|xfailed|new_failures|still_failing|fixed|newly_skipped|not_run after limit", run_tests);
    api.get(
        "/compare",
        "Tests that differ between two runs",
        "a! b! show!=fails-in-b|fails-in-a|fails-in-both|ran-in-a|ran-in-b after limit",
        compare,
    );
    api.get("/tests/{id}", "A test's history, errors and skips", "", get_test);
    api.get("/search", "Tickets, causes, and the first 200 tests that match", "q!", search);
}

#[derive(Serialize, JsonSchema)]
struct LaneState {
    #[serde(flatten)]
    lane: LiveLane,
    #[serde(flatten)]
    open: StateCounts,
    untriaged: i64,
}

async fn lanes(call: Call) -> PageResult<Listed<LaneState>> {
    let mut db = call.db().await?;
    let (counts, untriaged) = (
        open_failures::counts_by_lane(&mut db, FailureFilter::default()).await?,
        inbox::counts_by_lane(&mut db).await?,
    );
    let state = |lane: LiveLane| LaneState {
        open: counts.get(&lane.id).copied().unwrap_or_default(),
        untriaged: untriaged.get(&lane.id).copied().unwrap_or(0),
        lane,
    };
    let all = crate::store::results::lanes::live(&mut db, call.params.get("project")).await?;
    Seek::among(&call, all.into_iter().map(state).collect(), |one| one.lane.id)
}

async fn open_failures(call: Call) -> PageResult<Listed<OpenFailure>> {
    let (params, seek) = (&call.params, Seek::of(&call)?);
    let (targets, cause) = (params.targets(&call.app.config)?, params.parsed::<CauseId>("cause")?);
    let filter = FailureFilter {
        project: params.get("project"),
        branch: params.get("branch"),
        targets: targets.as_deref(),
        variant: params.get("variant"),
        state: params.one_of("state")?,
        causes: cause.as_ref().map(std::slice::from_ref),
        test: None,
    };
    let found = open_failures::after(
        &mut *call.db().await?,
        filter,
        seek.after.unwrap_or_default(),
        seek.fetch(),
        &call.app.config.tickets,
    )
    .await?;
    Ok(seek.page(found, |failure| (failure.test_id.0, failure.lane.0)))
}

async fn list_runs(call: Call) -> PageResult<Listed<RunSummary>> {
    let (params, seek) = (&call.params, Seek::<(Time, RunId)>::of(&call)?);
    let targets = params.targets(&call.app.config)?;
    let after = seek.after.map(|(at, id)| (at.max(Time::default()), id));
    let filter = RunFilter {
        id: None,
        project: params.get("project"),
        branch: params.get("branch"),
        targets: targets.as_deref(),
        after,
    };
    Ok(seek.page(
        runs::list(&mut *call.db().await?, &filter, Window { offset: 0, limit: seek.fetch() })
            .await?,
        |run| (run.ran_at, run.id),
    ))
}

#[derive(Serialize, JsonSchema)]
struct RunDetails {
    #[serde(flatten)]
    run: RunSummary,
    origin: Origin,
    earlier_run: Option<RunId>,
    later_run: Option<RunId>,
    jobs: Vec<RunJob>,
    checks: Vec<Check>,
    /// The first thousand, those that are cut off or have failures first.
    reports: Vec<RunReport>,
}

async fn find_run(db: &mut Db, id: &str) -> PageResult<RunSummary> {
    runs::get(db, RunId(error::parse_id(id, "run")?))
        .await?
        .ok_or_else(|| error::missing("run", id))
}

async fn get_run(call: Call) -> PageResult<RunDetails> {
    let mut db = call.db().await?;
    let run = find_run(&mut db, call.text("id")).await?;
    let (earlier_run, later_run) = runs::neighbours(&mut db, run.id).await?;
    Ok(RunDetails {
        origin: run_details::origin(&mut db, run.id).await?,
        jobs: run_details::jobs(&mut db, &[run.id]).await?,
        checks: run_details::other_checks(&mut db, run.id).await?,
        reports: run_details::reports(&mut db, run.id, Window { offset: 0, limit: 1000 }).await?,
        run,
        earlier_run,
        later_run,
    })
}

async fn run_tests(call: Call) -> PageResult<Listed<TestRow>> {
    let mut db = call.db().await?;
    let id = find_run(&mut db, call.text("id")).await?.id;
    let (before, _) = runs::neighbours(&mut db, id).await?;
    let outcomes =
        Outcomes::load(&mut db, &Vec::from_iter(before.into_iter().chain([id])), None).await?;
    let diff = before.map(|before| Diff::of(&outcomes, before, id));
    let keys = Seek::among(
        &call,
        run::listed(&outcomes, diff.as_ref(), id, call.params.get("show").unwrap_or("failed"))?,
        |key| key.test,
    )?;
    let rows = test_rows::load(&mut db, &outcomes, before, id, &keys.items, Window::ALL).await?;
    Ok(keys.with(rows))
}

async fn compare(call: Call) -> PageResult<Listed<TestRow>> {
    let mut db = call.db().await?;
    let runs =
        [find_run(&mut db, call.text("a")).await?.id, find_run(&mut db, call.text("b")).await?.id];
    let compared = Compared::load(&mut db, runs, call.params.get("show")).await?;
    let keys = Seek::among(&call, compared.keys().to_vec(), |key| key.test)?;
    let rows = compared.rows(&mut db, &keys.items, Window::ALL).await?;
    Ok(keys.with(rows))
}

#[derive(Serialize, JsonSchema)]
struct TestDetails {
    test: TestName,
    project: String,
    command: Option<String>,
    history: Vec<LaneHistory>,
    failures: Vec<OpenFailure>,
    errors: Vec<SeenError>,
    skips: Vec<Skip>,
    pulls: Vec<PullBrief>,
}

#[derive(Serialize, JsonSchema)]
struct LaneHistory {
    lane: LiveLane,
    /// The last 45, oldest first.
    runs: Vec<HistoryPoint>,
}

async fn get_test(call: Call) -> PageResult<TestDetails> {
    let (id, mut db) = (TestId(call.id("test")?), call.db().await?);
    let test = tests::get(&mut db, id).await?.ok_or_else(|| call.missing("test"))?;
    let lanes = crate::store::results::lanes::live(&mut db, Some(&test.project)).await?;
    let mut history = tests::history(&mut db, test.key, &lanes, 45).await?;
    let errors = tests::errors(
        &mut db,
        id,
        &history
            .values()
            .flatten()
            .filter(|point| point.outcome.is_some_and(Outcome::had_failure))
            .map(|point| point.run.0)
            .collect::<Vec<_>>(),
    )
    .await?;
    Ok(TestDetails {
        command: repro::command(
            &test.name,
            errors.iter().flat_map(|error| [error.message.as_str(), &error.trace]),
        ),
        history: lanes
            .into_iter()
            .filter_map(|lane| Some(LaneHistory { runs: history.remove(&lane.id)?, lane }))
            .collect(),
        failures: open_failures::list(
            &mut db,
            FailureFilter { test: Some(id), ..FailureFilter::default() },
            Window::ALL,
            &call.app.config.tickets,
        )
        .await?,
        skips: ledger::list(
            &mut db,
            SkipFilter { covering: Some(id), ..SkipFilter::default() },
            Window::ALL,
        )
        .await?,
        pulls: summaries::about(&mut db, None, Some(id)).await?,
        test: test.name,
        project: test.project,
        errors,
    })
}

async fn search(call: Call) -> PageResult<Matches> {
    Matches::load(&call.app, call.text("q"), Window { offset: 0, limit: 200 }).await
}

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}

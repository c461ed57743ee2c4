//! Lanes, runs and tests.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    answers::{Answer, Listed},
    document::summary,
};
use crate::{
    app::{
        App, Window,
        filters::ProjectFilter,
        paging::Seek,
        results::{
            compare::{self, Difference, RunPair},
            lane_states::{self, LaneState},
            run::{self, RunDetails, TestList},
            runs::{self, RunKey, RunSummary},
            search::{self, Matches, SearchQuery},
            slow::{self, Slow},
            targets::{self, TargetState},
            test::{self, TestDetails},
            test_rows::TestRow,
        },
        scope::Scope,
    },
    model::{LaneId, RunId, TestId},
    web::extract::{Addressable, Id, Query},
};

const TESTS_SEARCHED_FOR: Window = Window { offset: 0, limit: 200 };

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route("/targets", get_with(list_targets, summary("Targets, with their open failures")))
        .api_route(
            "/lanes",
            get_with(list_lanes, summary("The live lanes of branches, with their open failures")),
        )
        .api_route("/runs", get_with(list_runs, summary("Runs, newest first")))
        .api_route("/runs/{id}", get_with(get_run, summary("A run with its jobs and reports")))
        .api_route(
            "/runs/{id}/tests",
            get_with(
                list_tests_of_run,
                summary("A run's tests by outcome, or by change since the run before"),
            ),
        )
        .api_route(
            "/compare",
            get_with(compare_runs, summary("Tests that differ between two runs")),
        )
        .api_route("/tests/{id}", get_with(get_test, summary("A test's history, errors and skips")))
        .api_route(
            "/slow",
            get_with(
                list_slow,
                summary(
                    "Tests and jobs that have become slower, and jobs close to their time limit",
                ),
            ),
        )
        .api_route(
            "/search",
            get_with(search_all, summary("Tickets, causes, and the first 200 tests that match")),
        )
}

async fn list_lanes(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    seek: Seek<LaneId>,
) -> Answer<Listed<LaneState>> {
    let lanes = lane_states::seek(&app, &filter, &seek).await?;
    Ok(Json(lanes.into()))
}

async fn list_runs(
    State(app): State<App>,
    Query(filter): Query<runs::RunsFilter>,
    seek: Seek<RunKey>,
) -> Answer<Listed<RunSummary>> {
    let runs = runs::seek(&app, &filter, &seek).await?;
    Ok(Json(runs.into()))
}

async fn get_run(State(app): State<App>, Id(id): Id<RunId>) -> Answer<RunDetails> {
    let details = run::details(&app, id).await?;
    Ok(Json(details))
}

#[derive(Deserialize, JsonSchema)]
struct ShownTests {
    #[schemars(extend("enum" = TestList::keys()))]
    show: Option<String>,
}

async fn list_tests_of_run(
    State(app): State<App>,
    Id(id): Id<RunId>,
    Query(shown): Query<ShownTests>,
    seek: Seek<TestId>,
) -> Answer<Listed<TestRow>> {
    let list = TestList::from_key(shown.show.as_deref())?;
    let tests = run::tests(&app, id, list, &seek).await?;
    Ok(Json(tests.into()))
}

/// As in a path, a run that is left out or is no id names nothing, so it is not found.
#[derive(Deserialize, JsonSchema)]
struct ComparedRuns {
    #[schemars(required)]
    a: Option<String>,
    #[schemars(required)]
    b: Option<String>,
    #[schemars(required, extend("enum" = Difference::ALL.map(Difference::key)))]
    show: Option<String>,
}

async fn compare_runs(
    State(app): State<App>,
    Query(compared): Query<ComparedRuns>,
    seek: Seek<TestId>,
) -> Answer<Listed<TestRow>> {
    let runs = RunPair {
        a: RunId::from_address(&compared.a.unwrap_or_default())?,
        b: RunId::from_address(&compared.b.unwrap_or_default())?,
    };
    let asked = compared.show.as_deref().and_then(Difference::from_key);
    let tests = compare::tests(&app, runs, asked, &seek).await?;
    Ok(Json(tests.into()))
}

async fn get_test(State(app): State<App>, Id(id): Id<TestId>) -> Answer<TestDetails> {
    let details = test::details(&app, id).await?;
    Ok(Json(details))
}

async fn search_all(State(app): State<App>, Query(query): Query<SearchQuery>) -> Answer<Matches> {
    let matches = search::find(&app, &query, TESTS_SEARCHED_FOR).await?;
    Ok(Json(matches))
}

/// A lane, a test or job of it, and whether it is listed for its time limit.
type SlowKey = (LaneId, TestId, bool);

async fn list_slow(
    State(app): State<App>,
    Query(filter): Query<Scope>,
    seek: Seek<SlowKey>,
) -> Answer<Listed<Slow>> {
    let found = slow::list(&app, &filter).await?;
    Ok(Json(
        seek.among(found.items, |slow| (slow.lane, slow.test_id, slow.limit_seconds.is_some()))
            .into(),
    ))
}

async fn list_targets(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    seek: Seek<String>,
) -> Answer<Listed<TargetState>> {
    let all = targets::list(&app, &filter).await?;
    Ok(Json(seek.among(all, |one| one.target.to_string()).into()))
}

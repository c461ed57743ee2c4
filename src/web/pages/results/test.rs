//! `/tests/{id}`: one test on every target and branch.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};

use super::links;
use crate::{
    app::{
        App,
        failures::rows::FailureRow,
        results::test::{self, ExplainedLane, ExplainedTest, TestDetails},
    },
    model::{Outcome, TestId},
    web::{
        error::PageResult,
        extract::{Id, PageNumber, Query},
        link::{Link, Pager},
        pages::{
            failures::rows::Columns,
            format::{ShowCount, ShowText, ShowTime},
            forms,
            frame::{self, Frame},
        },
    },
};

const LANES_PER_PAGE: i64 = 60;

#[derive(Template)]
#[template(path = "results/test.html")]
struct TestPage<'a> {
    frame: Frame<'a>,
    id: TestId,
    details: TestDetails,
    branches: Vec<Vec<ExplainedLane>>,
    failures: Vec<FailureRow>,
    columns: Columns,
    pager: Pager,
}

impl TestPage<'_> {
    fn lacks_times(&self) -> bool {
        let points = self.branches.iter().flatten().flat_map(|lane| &lane.runs);
        let mut ran = points.filter(|point| point.outcome.is_some_and(Outcome::ran)).peekable();
        ran.peek().is_some() && ran.all(|point| point.time.is_none())
    }
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<TestId>,
    here: Link,
    Query(page): Query<PageNumber>,
) -> PageResult<Response> {
    let window = page.window(LANES_PER_PAGE);
    let ExplainedTest { details, branches, failures, lanes } =
        test::explained(&app, id, window).await?;
    let shown = failures.len().max(branches.iter().map(Vec::len).sum());
    let pager = here.pager(window, shown, Some(lanes as i64))?;
    let frame = Frame::new(&app, "");
    if let Some(component) = details.test.component() {
        return Ok(forms::go_to(frame.component_page(component)));
    }
    let page = TestPage {
        frame,
        id,
        details,
        branches,
        failures,
        pager,
        columns: Columns { test: false, lane: true, elsewhere: false, messages: true },
    };
    Ok(frame::render(&page)?.into_response())
}

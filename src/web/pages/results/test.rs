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
        extract::Id,
        pages::{
            failures::rows::Columns,
            format::{ShowCount, ShowText, ShowTime},
            forms,
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "results/test.html")]
struct TestPage<'a> {
    frame: Frame<'a>,
    id: TestId,
    details: TestDetails,
    branches: Vec<Vec<ExplainedLane>>,
    failures: Vec<FailureRow>,
    columns: Columns,
}

pub async fn show(State(app): State<App>, Id(id): Id<TestId>) -> PageResult<Response> {
    let ExplainedTest { details, branches, failures } = test::explained(&app, id).await?;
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
        columns: Columns { test: false, lane: true, elsewhere: false, messages: true },
    };
    Ok(frame::render(&page)?.into_response())
}

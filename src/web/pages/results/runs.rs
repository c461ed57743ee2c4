//! `/runs`: find a run.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        results::runs::{self, RunSummary, RunsFilter},
    },
    model::Purpose,
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const RUNS_PER_PAGE: i64 = 60;

#[derive(Template)]
#[template(path = "results/runs.html")]
struct RunsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    runs: Vec<RunSummary>,
    pager: Pager,
}

pub async fn list(
    State(app): State<App>,
    Query(filter): Query<RunsFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(RUNS_PER_PAGE);
    let runs = runs::list(&app, &filter, window).await?;
    let lanes = runs::lanes(&app).await?;
    let frame = Frame::new(&app, "/runs");
    let mut choices = link.lane_choices(&frame, &lanes);
    choices.extend(link.origin_choices(&lanes));
    frame::render(&RunsPage {
        choices,
        pager: link.pager(window, runs.len(), None)?,
        frame,
        link: &link,
        runs,
    })
}

//! `/runs`: find a run.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        results::runs::{self, RunSummary, RunsFilter},
        sorting::Sorting,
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
const RUNS_SORTED: i64 = 3000;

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
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(RUNS_PER_PAGE);
    let runs = runs::list(&app, &filter, sorting.rows_for(window, RUNS_SORTED)).await?;
    let runs = sorting.page_of(runs, window)?;
    let lanes = runs::lanes(&app).await?;
    let frame = Frame::new(&app, "/runs").sorting(&link);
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

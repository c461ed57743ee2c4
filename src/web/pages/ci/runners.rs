//! `/runners`: is it the code or the machine?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::runners::{self, RunnerRow},
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 150;

#[derive(Template)]
#[template(path = "ci/runners.html")]
struct RunnersPage<'a> {
    frame: Frame<'a>,
    rows: Vec<RunnerRow>,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    here: Link,
    Query(page): Query<PageNumber>,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let rows = runners::list(&app, window).await?;
    let pager = here.pager(window, rows.len(), None)?;
    frame::render(&RunnersPage { frame: Frame::new(&app, "/runs"), rows, pager })
}

//! `/status`: is the data fresh, and what could not be read?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        operations::status::{self, Health},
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

const ROWS_PER_PAGE: i64 = 50;

#[derive(Template)]
#[template(path = "operations/status.html")]
struct StatusPage<'a> {
    frame: Frame<'a>,
    health: Health,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    here: Link,
    Query(page): Query<PageNumber>,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let health = status::health(&app, window).await?;
    // The two lists share one pager, which follows the longer.
    let all_problems = health.problems.first().map_or(0, |first| first.of_problems);
    let all_unplaced = health.unplaced.first().map_or(0, |first| first.of_kinds);
    let shown = health.problems.len().max(health.unplaced.len());
    let pager = here.pager(window, shown, Some(all_problems.max(all_unplaced)))?;
    frame::render(&StatusPage { frame: Frame::new(&app, "/status"), health, pager })
}

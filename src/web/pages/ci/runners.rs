//! `/runners`: is it the code or the machine?

use askama::Template;
use axum::extract::State;

use crate::{
    store::ci::runners::{self, RunnerRow},
    web::{
        AppState,
        error::PageResult,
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

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let window = params.window(ROWS_PER_PAGE)?;
    let rows = runners::list(&mut app.store.db().await?, window).await?;
    frame::render(&RunnersPage {
        frame: Frame::new(&app, "/runs"),
        pager: params.pager(window, rows.len(), None),
        rows,
    })
}

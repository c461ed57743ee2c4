//! `/runners`: is it the code or the machine?

use askama::Template;
use axum::extract::State;

use super::{
    AppState,
    error::PageResult,
    format::{ShowCount, ShowTime},
    page::{self, Frame},
    params::{Pager, Params},
};
use crate::store::ci::runners::{self, RunnerRow};

const ROWS_PER_PAGE: i64 = 150;

#[derive(Template)]
#[template(path = "runners.html")]
struct RunnersPage<'a> {
    frame: Frame<'a>,
    rows: Vec<RunnerRow>,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Params) -> PageResult {
    let window = params.window(ROWS_PER_PAGE)?;
    let rows = runners::list(&mut *app.store.db().await?, window).await?;
    page::render(&RunnersPage {
        frame: Frame::new(&app, "/runs"),
        pager: params.pager(window, rows.len(), None),
        rows,
    })
}

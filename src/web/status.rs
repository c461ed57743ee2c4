//! `/status`: is the data fresh, and what could not be read?

use askama::Template;
use axum::extract::State;

use super::{
    AppState,
    error::PageResult,
    format::{ShowCount, ShowTime},
    page::{self, Frame},
    params::{Pager, Params},
};
use crate::{
    model::Time,
    store::status::{self, Problem, SourceStatus, UnplacedJob, WorkerStatus},
};

const ROWS_PER_PAGE: i64 = 50;

#[derive(Template)]
#[template(path = "status.html")]
struct StatusPage<'a> {
    frame: Frame<'a>,
    sources: Vec<SourceStatus>,
    worker: WorkerStatus,
    unplaced: Vec<UnplacedJob>,
    problems: Vec<Problem>,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Params) -> PageResult {
    let window = params.window(ROWS_PER_PAGE)?;
    let mut db = app.store.snapshot().await?;
    let problems = status::problems(&mut db, Time::default(), window).await?;
    let unplaced = status::unplaced_jobs(&mut db, window).await?;
    // The two lists share one pager, which follows the longer.
    let longer = problems
        .first()
        .map_or(0, |first| first.of_problems)
        .max(unplaced.first().map_or(0, |first| first.of_kinds));
    page::render(&StatusPage {
        frame: Frame::new(&app, "/status"),
        sources: status::sources(&mut db).await?,
        worker: status::worker(&mut db).await?,
        pager: params.pager(window, problems.len().max(unplaced.len()), Some(longer)),
        unplaced,
        problems,
    })
}

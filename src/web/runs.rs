//! `/runs`: find a run.

use askama::Template;
use axum::extract::State;

use super::{
    AppState,
    error::PageResult,
    format::{ShowCount, ShowText, ShowTime},
    page::{self, Frame},
    params::{Choice, Pager, Params},
};
use crate::store::results::{
    lanes,
    runs::{self, RunFilter, RunSummary},
};

const RUNS_PER_PAGE: i64 = 60;

#[derive(Template)]
#[template(path = "runs.html")]
struct RunsPage<'a> {
    frame: Frame<'a>,
    params: &'a Params,
    choices: Vec<Choice>,
    runs: Vec<RunSummary>,
    pager: Pager,
}

pub async fn list(State(app): AppState, params: Params) -> PageResult {
    let frame = Frame::new(&app, "/runs");
    let targets = params.targets(&app.config)?;
    let filter = RunFilter {
        id: None,
        after: None,
        project: params.get("project"),
        branch: params.get("branch"),
        targets: targets.as_deref(),
    };
    let window = params.window(RUNS_PER_PAGE)?;
    let mut db = app.store.db().await?;
    let runs = runs::list(&mut db, &filter, window).await?;
    let lanes = lanes::live(&mut db, None).await?;
    let choices = params.lane_choices(&frame, &lanes);
    page::render(&RunsPage {
        frame,
        params: &params,
        choices,
        pager: params.pager(window, runs.len(), None),
        runs,
    })
}

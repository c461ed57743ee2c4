//! `/runs`: find a run.

use askama::Template;
use axum::extract::State;

use crate::{
    store::results::{
        lanes,
        runs::{self, RunFilter, RunSummary},
    },
    web::{
        AppState,
        error::PageResult,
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
    params: &'a Link,
    choices: Vec<Choice>,
    runs: Vec<RunSummary>,
    pager: Pager,
}

pub async fn list(State(app): AppState, params: Link) -> PageResult {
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
    frame::render(&RunsPage {
        frame,
        params: &params,
        choices,
        pager: params.pager(window, runs.len(), None),
        runs,
    })
}

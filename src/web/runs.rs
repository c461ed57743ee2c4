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
use crate::{
    model::Target,
    store::{
        lanes,
        runs::{self, RunFilter, RunSummary},
    },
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
        project: params.get("project"),
        branch: params.get("branch"),
        targets: targets.as_deref(),
    };
    let window = params.window(RUNS_PER_PAGE)?;
    let mut db = app.store.db().await?;
    let runs = runs::list(&mut db, &filter, window).await?;
    let lanes = lanes::live(&mut db, None).await?;
    let in_project =
        || lanes.iter().filter(|lane| filter.project.is_none_or(|project| project == lane.project));
    let choices = vec![
        params.choice("project", "Project", lanes.iter().map(|lane| lane.project.as_str())),
        params.choice("branch", "Branch", in_project().map(|lane| lane.branch.as_str())),
        params.choice(
            "target",
            "Target",
            frame.in_order(in_project().map(|lane| &lane.target)).iter().map(Target::as_str),
        ),
    ];
    page::render(&RunsPage {
        frame,
        params: &params,
        choices,
        pager: params.pager(window, runs.len(), None),
        runs,
    })
}

//! `/status`: is the data fresh, and what could not be read?

use askama::Template;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::App,
    model::Time,
    store::{
        Window,
        operations::{
            incidents::{self, Incident},
            status::{self, Problem, SourceStatus, UnplacedJob, WorkerStatus},
        },
    },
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

const ROWS_PER_PAGE: i64 = 50;

#[derive(Serialize, JsonSchema)]
pub struct Health {
    sources: Vec<SourceStatus>,
    worker: WorkerStatus,
    unplaced: Vec<UnplacedJob>,
    problems: Vec<Problem>,
    incidents: Vec<Incident>,
}

impl Health {
    pub async fn load(app: &App, window: Window) -> PageResult<Self> {
        let mut db = app.store.snapshot().await?;
        Ok(Self {
            sources: status::sources(&mut db).await?,
            worker: status::worker(&mut db).await?,
            unplaced: status::unplaced_jobs(&mut db, window).await?,
            problems: status::problems(&mut db, Time::default(), window).await?,
            incidents: incidents::recent(&mut db).await?,
        })
    }
}

#[derive(Template)]
#[template(path = "operations/status.html")]
struct StatusPage<'a> {
    frame: Frame<'a>,
    health: Health,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let window = params.window(ROWS_PER_PAGE)?;
    let health = Health::load(&app, window).await?;
    let (problems, unplaced) = (&health.problems, &health.unplaced);
    // The two lists share one pager, which follows the longer.
    let longer = problems
        .first()
        .map_or(0, |first| first.of_problems)
        .max(unplaced.first().map_or(0, |first| first.of_kinds));
    frame::render(&StatusPage {
        frame: Frame::new(&app, "/status"),
        pager: params.pager(window, problems.len().max(unplaced.len()), Some(longer)),
        health,
    })
}

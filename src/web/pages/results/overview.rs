//! `/`: where does it hurt?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        results::overview::{self, Cell, CellPipeline, Overview},
    },
    model::{FailureState, Story},
    web::{
        error::PageResult,
        link::Link,
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
            sparkline::{self, Sparkline},
        },
    },
};

/// A line's first day shows the newest run before it, which may be much older.
const TREND_DAYS: i32 = 2 * sparkline::DAYS;

#[derive(Template)]
#[template(path = "results/overview.html")]
struct OverviewPage<'a> {
    frame: Frame<'a>,
    overview: Overview,
    tour: &'a [Story],
}

impl OverviewPage<'_> {
    /// The cell's project, branch and target as the filters of a list.
    fn filtered(&self, path: &str, cell: &Cell) -> Link {
        let lane = &cell.newest;
        Link::at(path)
            .with("project", &lane.project)
            .with("branch", &lane.branch)
            .with("target", &cell.target)
    }

    /// Of the cell's own lanes, and no others of its family or of a branch with the same name.
    fn list_of(&self, path: &str, cell: &Cell) -> Link {
        let list = self.filtered(path, cell);
        list.with("repository", cell.newest.repository_name()).with("pool", &cell.target)
    }

    fn failures_of(&self, cell: &Cell) -> Link {
        self.list_of(&format!("/targets/{}", cell.target), cell).without("target")
    }

    fn count_of(&self, cell: &Cell, state: &FailureState) -> String {
        let count = cell.counts.of(*state);
        match state {
            FailureState::New => count.counting("new failure"),
            other => format!("{} {}", count.grouped(), other.label()),
        }
    }

    fn grid_of(&self, cell: &Cell, pipeline: &CellPipeline) -> Link {
        Link::at(format!("/pipelines/{}", pipeline.id)).with("target", &cell.target)
    }

    fn jobs_of(&self, cell: &Cell, pipeline: &CellPipeline) -> Link {
        let jobs = self.filtered(&format!("/pipelines/{}/jobs", pipeline.id), cell);
        jobs.with("result", if pipeline.jobs.failed > 0 { "failed" } else { "passed" })
    }

    fn sparkline(&self, cell: &Cell) -> Option<Sparkline> {
        let trends: Vec<_> = cell.trends.iter().map(Vec::as_slice).collect();
        Sparkline::of_lanes(&trends)
    }
}

pub async fn show(State(app): State<App>) -> PageResult {
    let overview = overview::view(&app, TREND_DAYS).await?;
    let tour = app.demo.as_ref().map(|demo| &*demo.tour).unwrap_or_default();
    frame::render(&OverviewPage { frame: Frame::new(&app, "/"), overview, tour })
}

//! `/`: where does it hurt?

use askama::Template;
use axum::extract::State;

use super::links;
use crate::{
    app::{
        App,
        results::overview::{self, Cell, Overview},
    },
    web::{
        error::PageResult,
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
}

impl OverviewPage<'_> {
    fn sparkline(&self, cell: &Cell) -> Option<Sparkline> {
        let trends: Vec<_> = cell.trends.iter().map(Vec::as_slice).collect();
        Sparkline::of_lanes(&trends)
    }
}

pub async fn show(State(app): State<App>) -> PageResult {
    let overview = overview::matrix(&app, TREND_DAYS).await?;
    frame::render(&OverviewPage { frame: Frame::new(&app, "/"), overview })
}

//! `/pipelines`: find a pipeline.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::pipelines::{self, PipelineFilter, PipelineRow},
        filters,
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 25;
const EVENTS: [&str; 4] = ["schedule", "push", "pull_request", "workflow_dispatch"];

#[derive(Template)]
#[template(path = "ci/pipelines.html")]
struct PipelinesPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    rows: Vec<PipelineRow>,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<PipelineFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let rows = pipelines::list(&app, &filter, window).await?;
    let frame = Frame::new(&app, "/pipelines");
    let mut choices = link.lane_choices(&frame, &filters::choices(&app).await?);
    choices.push(link.choice("event", "Started by", EVENTS));
    let pager = link.pager(window, rows.len(), None)?;
    frame::render(&PipelinesPage { frame, link: &link, choices, rows, pager })
}

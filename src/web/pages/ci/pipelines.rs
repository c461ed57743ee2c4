//! `/pipelines`: find a pipeline.

use askama::Template;
use axum::{extract::State, response::Response};

use crate::{
    app::{
        App,
        ci::pipelines::{self, PipelineFilter, PipelineRow},
        filters::{self, ProjectFilter},
        sorting::Sorting,
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            forms,
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 25;
const PIPELINES_SORTED: i64 = 200;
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
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let rows = pipelines::list(&app, &filter, sorting.rows_for(window, PIPELINES_SORTED)).await?;
    let rows = sorting.page_of(rows, window)?;
    let frame = Frame::new(&app, "/pipelines").sorting(&link);
    let mut choices = link.lane_choices(&frame, &filters::choices(&app).await?);
    choices.push(link.choice("event", "Started by", EVENTS));
    let pager = link.pager(window, rows.len(), None)?;
    frame::render(&PipelinesPage { frame, link: &link, choices, rows, pager })
}

/// `/pipelines/latest`, an address to keep for last night's nightly.
pub async fn latest(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    link: Link,
) -> PageResult<Response> {
    Ok(match pipelines::last_nightly(&app, filter.project.as_deref()).await? {
        Some(id) => forms::go_to(format!("/pipelines/{id}")),
        None => forms::go_to(link.on("/pipelines")),
    })
}

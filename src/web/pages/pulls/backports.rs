//! `/backports`: has each change reached every release branch?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        pulls::{
            Presence,
            backports::{self, BackportFilter, Grid, Grids},
        },
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 50;
const TICKETS_SHOWN: usize = 4;

#[derive(Template)]
#[template(path = "pulls/backports.html")]
struct BackportsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    is_by_ticket: bool,
    grids: Vec<Grid>,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<BackportFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let Grids { grids, projects } = backports::grids(&app, &filter, window).await?;
    // All grids turn their pages together, so the longest one counts.
    let shown = grids.iter().map(|grid| grid.rows.len()).max().unwrap_or(0);
    let total = grids.iter().map(|grid| grid.total).max().unwrap_or(0);
    frame::render(&BackportsPage {
        frame: Frame::new(&app, "/backports"),
        link: &link,
        choices: vec![link.choice("project", "Project", projects.iter().map(String::as_str))],
        is_by_ticket: filter.by.is_some(),
        pager: link.pager(window, shown, Some(total as i64))?,
        grids,
    })
}

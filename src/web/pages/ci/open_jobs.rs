//! `/jobs`: which jobs fail now, with no named test to explain it?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::open_jobs::{self, OpenJob},
        filters,
        scope::Scope,
        sorting::Sorting,
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "ci/open_jobs.html")]
struct OpenJobsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    by_cause: Vec<&'a [OpenJob]>,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<Scope>,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let mut all = open_jobs::list(&app, &filter).await?;
    sorting.apply(&mut all)?;
    let shown = window.of(&all);
    let frame = Frame::new(&app, "/jobs").sorting(&link);
    let lanes = filters::choices(&app).await?;
    let mut choices = link.lane_choices(&frame, &lanes);
    choices.extend(link.origin_choices(&lanes));
    frame::render(&OpenJobsPage {
        choices,
        by_cause: shown.chunk_by(|a, b| a.cause == b.cause).collect(),
        pager: link.pager(window, shown.len(), Some(all.len() as i64))?,
        link: &link,
        frame,
    })
}

//! `/slow`: what has become slower, and which jobs are close to their time limit?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App, filters,
        results::slow::{self, Slow},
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
#[template(path = "results/slow.html")]
struct SlowPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    slow_ones: &'a [Slow],
    has_times: bool,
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
    let mut found = slow::list(&app, &filter).await?;
    sorting.apply(&mut found.items)?;
    let slow_ones = window.of(&found.items);
    let frame = Frame::new(&app, "/slow").sorting(&link);
    frame::render(&SlowPage {
        choices: link.lane_choices(&frame, &filters::choices(&app).await?),
        pager: link.pager(window, slow_ones.len(), Some(found.items.len() as i64))?,
        has_times: found.has_times,
        link: &link,
        slow_ones,
        frame,
    })
}

//! `/search`: tests, jobs, causes and tickets, by whatever was pasted.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        results::search::{self, Matches, SearchQuery},
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const TESTS_PER_PAGE: i64 = 50;

#[derive(Template)]
#[template(path = "results/search.html")]
struct SearchPage<'a> {
    frame: Frame<'a>,
    text: &'a str,
    found: Matches,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Query(query): Query<SearchQuery>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(TESTS_PER_PAGE);
    let found = search::find(&app, &query, window).await?;
    frame::render(&SearchPage {
        frame: Frame::new(&app, ""),
        text: query.text(),
        pager: link.pager(window, found.tests.len(), None)?,
        found,
    })
}

//! `/reviews/{week}/tests`: the tests behind a figure of a review.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        reviews::weekly::{
            document::Change,
            review,
            tests_behind::{self, FigureFilter, ItemFilter, WeekTest, WeekTests},
        },
    },
    model::Week,
    web::{
        error::PageResult,
        extract::{PageNumber, Path, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "reviews/review_tests.html")]
struct TestsPage<'a> {
    frame: Frame<'a>,
    review_link: Link,
    week: Week,
    change: Change,
    total: i64,
    tests: Vec<WeekTest>,
    pager: Pager,
}

impl TestsPage<'_> {
    fn repeats_run(&self, row: usize) -> bool {
        row > 0 && self.tests[row - 1].run == self.tests[row].run
    }
}

pub async fn show(
    State(app): State<App>,
    Path(week): Path<String>,
    Query(page): Query<PageNumber>,
    Query(figure): Query<FigureFilter>,
    Query(item): Query<ItemFilter>,
    link: Link,
) -> PageResult {
    let week = review::week_named(&week)?;
    let window = page.window(ROWS_PER_PAGE);
    let WeekTests { tests, total } =
        tests_behind::in_window(&app, week, &figure, item, window).await?;
    let project = figure.project.as_deref().unwrap_or_default();
    frame::render(&TestsPage {
        frame: Frame::new(&app, "/reviews"),
        review_link: Link::at(format!("/reviews/{week}")).with("project", project),
        pager: link.pager(window, tests.len(), Some(total))?,
        week,
        change: figure.change(),
        total,
        tests,
    })
}

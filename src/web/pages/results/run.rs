//! `/runs/{id}`: one run, what changed in it, and its jobs and gaps.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use crate::{
    app::{
        App,
        ci::job,
        results::{
            run::{self, Change, ListedTests, OUTCOMES, RunDetails, RunWithTests, TestList},
            runs::RunSummary,
        },
    },
    model::{Purpose, RunId},
    web::{
        error::PageResult,
        extract::{Id, PageNumber, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            forms,
            frame::{self, Frame, Tile},
            glossary,
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Deserialize)]
pub struct Shown {
    /// A list of tests, or `reports`.
    show: Option<String>,
}

#[derive(Template)]
#[template(path = "results/run.html")]
struct RunPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    details: &'a RunDetails,
    run: &'a RunSummary,
    earlier: Option<RunSummary>,
    outcome_tiles: [Tile; 5],
    change_tiles: [Tile; 5],
    /// `None` where the page lists the reports instead.
    tests: Option<ListedTests>,
    /// How many more belong in that list, and have no name.
    unnamed: i64,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<RunId>,
    Query(shown): Query<Shown>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    if let Some(job) = job::behind_run(&app, id).await? {
        return Ok(forms::go_to(format!("/jobs/{job}")));
    }
    let window = page.window(ROWS_PER_PAGE);
    let shown = match shown.show.as_deref() {
        Some("reports") => None,
        key => Some(TestList::from_key(key)?),
    };
    let RunWithTests { details, earlier, changes, tests } =
        run::with_tests(&app, id, shown, window).await?;

    let tile = |list: TestList, count: i64| Tile {
        mark: mark_of(list),
        label: label_of(list),
        meaning: glossary::meaning("change", label_of(list)),
        count,
        url: link.with("show", list.key()).to_string(),
        is_current: shown == Some(list),
    };
    let counts = details.run.counts;
    let pager = match &tests {
        Some(tests) => link.pager(window, tests.rows.len(), Some(tests.total as i64))?,
        None => link.pager(window, details.reports.len(), details.report_count())?,
    };
    let unnamed = match (shown, &tests) {
        (Some(TestList::With(outcome)), Some(tests)) => {
            i64::from(counts.of(outcome)) - tests.total as i64
        }
        _ => 0,
    };
    let page = RunPage {
        frame: Frame::new(&app, "/runs"),
        link: &link,
        details: &details,
        run: &details.run,
        earlier,
        outcome_tiles: OUTCOMES.map(|one| tile(TestList::With(one), counts.of(one).into())),
        change_tiles: changes.map(|(one, count)| tile(TestList::Changed(one), count as i64)),
        tests,
        unnamed,
        pager,
    };
    Ok(frame::render(&page)?.into_response())
}

fn label_of(list: TestList) -> &'static str {
    match list {
        TestList::With(outcome) => outcome.as_str(),
        TestList::Changed(change) => change.label(),
    }
}

fn mark_of(list: TestList) -> &'static str {
    match list {
        TestList::With(outcome) => outcome.as_str(),
        TestList::Changed(Change::NewFailures) => "new",
        TestList::Changed(Change::StillFailing) => "failing",
        TestList::Changed(Change::Fixed) => "passed",
        TestList::Changed(Change::NewlySkipped) => "skipped",
        TestList::Changed(Change::NotRun) => "not-run",
    }
}

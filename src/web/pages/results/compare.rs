//! `/compare`: any two runs, targets or branches.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use crate::{
    app::{
        App, LiveLane,
        results::{
            compare::{self, Difference, Differences},
            runs::RunSummary,
            test_rows::TestRow,
        },
    },
    model::RunId,
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Deserialize)]
pub struct Picked {
    a: Option<RunId>,
    b: Option<RunId>,
    /// Typed, and then in place of the one that is picked from the list.
    #[serde(rename = "a-number")]
    a_number: Option<RunId>,
    #[serde(rename = "b-number")]
    b_number: Option<RunId>,
    show: Option<String>,
}

#[derive(Template)]
#[template(path = "results/compare.html")]
struct ComparePage<'a> {
    frame: Frame<'a>,
    lanes: Vec<LiveLane>,
    neighbours: Vec<RunSummary>,
    /// Each side's field and run.
    sides: [(&'static str, Option<RunSummary>); 2],
    /// Empty until there are two runs to compare.
    tiles: Vec<Tile>,
    tests: &'a [TestRow],
    pager: Pager,
}

impl ComparePage<'_> {
    fn neighbours_by_lane(&self) -> Vec<&[RunSummary]> {
        self.neighbours.chunk_by(|a, b| a.lane_id == b.lane_id).collect()
    }
}

pub async fn show(
    State(app): State<App>,
    Query(picked): Query<Picked>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let asked = picked.show.as_deref().and_then(Difference::from_key);
    let (a, b) = (picked.a_number.or(picked.a), picked.b_number.or(picked.b));
    let comparison = compare::comparison(&app, a, b, asked, window).await?;
    let differences = comparison.differences.as_ref();
    let tests = differences.map_or(&[][..], |found| &found.tests);
    let total = differences.map_or(0, |found| found.total);
    frame::render(&ComparePage {
        frame: Frame::new(&app, "/compare"),
        lanes: comparison.lanes,
        neighbours: comparison.neighbours,
        sides: [("a", comparison.a), ("b", comparison.b)],
        tiles: differences.map(|found| tiles(found, &link)).unwrap_or_default(),
        tests,
        pager: link.pager(window, tests.len(), Some(total as i64))?,
    })
}

fn tiles(differences: &Differences, link: &Link) -> Vec<Tile> {
    let tiles = differences.counts.map(|(difference, count)| Tile {
        mark: mark_of(difference),
        label: difference.label(),
        meaning: "",
        count: count as i64,
        url: link.with("show", difference.key()).to_string(),
        is_current: difference == differences.shown,
    });
    tiles.into()
}

fn mark_of(difference: Difference) -> &'static str {
    match difference {
        Difference::RanInA | Difference::RanInB => "not-run",
        _ => "failing",
    }
}

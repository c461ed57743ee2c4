//! The tests behind a figure of a review.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    app::{
        App, Result, Window,
        paging::{Seek, Sought},
        results::test_rows::{self, TestRow},
    },
    model::{RunId, TestId, Week},
    store::{
        Db,
        results::outcomes::TestKey,
        reviews::{
            week_changes::{self, ComparedTests},
            week_lanes,
        },
    },
    triage::{
        diff::Change,
        week_changes::{ChangedTest, WeekChanges},
        week_lanes::LaneWeek,
    },
};

/// Which figure of the review.
#[derive(Deserialize, JsonSchema)]
pub struct FigureFilter {
    pub project: Option<String>,
    pub target: Option<String>,
    pub show: Option<Change>,
}

impl FigureFilter {
    pub fn change(&self) -> Change {
        self.show.unwrap_or(Change::NewFailures)
    }
}

/// Narrows a figure to one item of the review, by the id of its skip reason or its file.
#[derive(Clone, Copy, Deserialize)]
pub struct ItemFilter {
    reason: Option<i32>,
    file: Option<i32>,
}

impl ItemFilter {
    fn fits(self, test: &ChangedTest) -> bool {
        self.reason.is_none_or(|id| test.reason_id == id)
            && self.file.is_none_or(|id| test.place.file.0 == id)
    }

    fn count_in(self, changes: &WeekChanges, change: Change) -> i64 {
        let tally = match (self.reason, self.file) {
            (Some(reason), _) => changes.lost.get(&reason),
            (None, Some(file)) => changes.absent.get(&file),
            (None, None) => return changes.count(change),
        };
        tally.map_or(0, |tally| tally.tests)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WeekTest {
    pub lane: String,
    pub run: RunId,
    #[serde(flatten)]
    pub row: TestRow,
}

pub struct WeekTests {
    /// Those in the window.
    pub tests: Vec<WeekTest>,
    pub total: i64,
}

/// By lane and then by name.
pub async fn in_window(
    app: &App,
    week: Week,
    figure: &FigureFilter,
    item: ItemFilter,
    window: Window,
) -> Result<WeekTests> {
    let mut db = app.store.db().await?;
    let change = figure.change();
    let lanes = lanes_of(app, &mut db, week, figure).await?;
    let mut tests = Vec::new();
    let mut total = 0;
    for variants in lanes.chunk_by(LaneWeek::is_variant_of) {
        let summed = week_changes::summed(&mut db, variants).await?;
        let count = item.count_in(&summed, change);
        let mut position = total;
        total += count;
        // Comparing runs is costly, so the branches outside the window are only counted.
        if count == 0 || total <= window.offset || tests.len() as i64 >= window.limit {
            continue;
        }
        let compared = week_changes::compare(&mut db, variants).await?;
        for lane in variants {
            let own = compared.changes.of_lane(lane.id, change).filter(|test| item.fits(test));
            let keys = Vec::from_iter(own.map(key_of));
            let rest = Window {
                offset: (window.offset - position).max(0),
                limit: window.limit - tests.len() as i64,
            };
            let rows = rows_of(&mut db, &compared, lane, &keys, rest).await?;
            tests.extend(rows);
            position += keys.len() as i64;
        }
    }
    Ok(WeekTests { tests, total })
}

/// By the id of the run and then by their own.
pub async fn seek(
    app: &App,
    week: Week,
    figure: &FigureFilter,
    seek: &Seek<(RunId, TestId)>,
) -> Result<Sought<WeekTest, (RunId, TestId)>> {
    let mut db = app.store.db().await?;
    let change = figure.change();
    let wanted = seek.rows_to_fetch() as usize;
    let lanes = lanes_of(app, &mut db, week, figure).await?;
    let mut by_run = Vec::new();
    for variants in lanes.chunk_by(LaneWeek::is_variant_of) {
        by_run.extend(variants.iter().map(|lane| (lane, variants)));
    }
    by_run.retain(|(lane, _)| seek.after.is_none_or(|(run, _)| lane.runs.after.id >= run));
    by_run.sort_by_key(|(lane, _)| lane.runs.after.id);

    let mut tests = Vec::new();
    let mut compared_branches = HashMap::default();
    for (lane, variants) in by_run {
        if tests.len() >= wanted {
            break;
        }
        let summed = week_changes::summed(&mut db, variants).await?;
        if summed.count(change) == 0 {
            continue;
        }
        let compared = match compared_branches.entry(variants[0].id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let compared = week_changes::compare(&mut db, variants).await?;
                place.insert(compared)
            }
        };
        let mut keys = Vec::from_iter(compared.changes.of_lane(lane.id, change).map(key_of));
        keys.retain(|key| seek.after.is_none_or(|last| (lane.runs.after.id, key.test) > last));
        keys.sort_unstable_by_key(|key| key.test);
        keys.truncate(wanted - tests.len());
        let rows = rows_of(&mut db, compared, lane, &keys, Window::ALL).await?;
        tests.extend(rows);
    }
    Ok(seek.among(tests, |test| (test.run, test.row.id)))
}

async fn lanes_of(
    app: &App,
    db: &mut Db,
    week: Week,
    figure: &FigureFilter,
) -> Result<Vec<LaneWeek>> {
    let zone = app.config.review.time_zone;
    let edges = [week.start(zone), week.end(zone)];
    let mut lanes = week_lanes::between(db, figure.project.as_deref(), &edges).await?.concat();
    if let Some(target) = &figure.target {
        lanes.retain(|lane| lane.target.as_str() == target);
    }
    Ok(lanes)
}

fn key_of(test: &ChangedTest) -> TestKey {
    TestKey { file: test.place.file, test: test.place.test }
}

async fn rows_of(
    db: &mut Db,
    compared: &ComparedTests,
    lane: &LaneWeek,
    keys: &[TestKey],
    window: Window,
) -> Result<Vec<WeekTest>> {
    // Most of a target's lanes have nothing in the window.
    if window.offset >= keys.len() as i64 || window.limit == 0 {
        return Ok(Vec::new());
    }
    let before = Some(lane.runs.before.id);
    let run = lane.runs.after.id;
    let rows = test_rows::load(db, &compared.outcomes, before, run, keys, window).await?;
    Ok(rows.into_iter().map(|row| WeekTest { lane: lane.describe(), run, row }).collect())
}

//! `/reviews/{week}/tests`: the tests behind a figure of a review.

use std::collections::hash_map::Entry;

use askama::Template;
use axum::extract::{Path, State};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App,
        results::test_rows::{self, TestRow},
    },
    model::{RunId, TestId, Week},
    store::{
        Db, Window,
        results::outcomes::TestKey,
        reviews::{
            week_changes,
            week_lanes::{self, LaneWeek},
        },
    },
    triage::diff::Change,
    web::{
        AppState,
        error::PageResult,
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Serialize, JsonSchema)]
pub struct WeekTest {
    lane: String,
    pub run: RunId,
    #[serde(flatten)]
    pub row: TestRow,
}

async fn lanes_of(app: &App, db: &mut Db, week: Week, params: &Link) -> PageResult<Vec<LaneWeek>> {
    let zone = app.config.review.time_zone;
    let mut lanes =
        week_lanes::between(db, params.get("project"), &[week.start(zone), week.end(zone)])
            .await?
            .concat();
    lanes.retain(|lane| params.get("target").is_none_or(|target| target == lane.target.as_str()));
    Ok(lanes)
}

/// In the order of their runs' and their own ids, from after such a pair.
pub async fn after(
    app: &App,
    week: Week,
    params: &Link,
    last: Option<(RunId, TestId)>,
    limit: usize,
) -> PageResult<Vec<WeekTest>> {
    let (change, mut db) =
        (params.one_of("show")?.unwrap_or(Change::NewFailures), app.store.db().await?);
    let (lanes, mut tests) = (lanes_of(app, &mut db, week, params).await?, Vec::new());
    let mut in_order: Vec<_> = lanes
        .chunk_by(LaneWeek::is_variant_of)
        .flat_map(|variants| variants.iter().map(move |lane| (lane, variants)))
        .collect();
    in_order.sort_by_key(|(lane, _)| lane.after.id);
    let mut known = HashMap::default();
    for (lane, variants) in
        in_order.into_iter().filter(|(lane, _)| last.is_none_or(|last| lane.after.id >= last.0))
    {
        if tests.len() >= limit
            || week_changes::summed(&mut db, variants).await?.counts[change as usize] == 0
        {
            continue;
        }
        let moves = match known.entry(variants[0].id) {
            Entry::Occupied(moves) => moves.into_mut(),
            Entry::Vacant(slot) => slot.insert(week_changes::moves(&mut db, variants).await?),
        };
        let own = moves.changed.iter().filter(|(key, one)| {
            one.change == change && one.lane.id == lane.id && Some((lane.after.id, key.test)) > last
        });
        let mut keys: Vec<TestKey> = own.map(|(key, _)| *key).collect();
        keys.sort_unstable_by_key(|key| key.test);
        keys.truncate(limit - tests.len());
        let rows = test_rows::load(
            &mut db,
            &moves.outcomes,
            Some(lane.before[0].id),
            lane.after.id,
            &keys,
            Window::ALL,
        )
        .await?;
        tests.extend(rows.into_iter().map(|row| WeekTest {
            lane: lane.describe(),
            run: lane.after.id,
            row,
        }));
    }
    tests.sort_by_key(|test| (test.run, test.row.id));
    Ok(tests)
}

/// The tests in the window, and how many there are in all.
pub async fn find(
    app: &App,
    week: Week,
    params: &Link,
    window: Window,
) -> PageResult<(Change, Vec<WeekTest>, i64)> {
    let change = params.one_of("show")?.unwrap_or(Change::NewFailures);
    let (reason, file) = (params.parsed::<i32>("reason")?, params.parsed::<i32>("file")?);
    let mut db = app.store.db().await?;
    let lanes = lanes_of(app, &mut db, week, params).await?;
    let (mut tests, mut total) = (Vec::new(), 0);
    for variants in lanes.chunk_by(LaneWeek::is_variant_of) {
        let summed = week_changes::summed(&mut db, variants).await?;
        let tally = reason.map(|id| summed.lost.get(&id)).or(file.map(|id| summed.absent.get(&id)));
        let count = tally
            .map_or(summed.counts[change as usize], |tally| tally.map_or(0, |tally| tally.tests));
        let mut skipped = total;
        total += count;
        if count == 0 || total <= window.offset || tests.len() as i64 >= window.limit {
            continue;
        }
        let moves = week_changes::moves(&mut db, variants).await?;
        for lane in variants {
            let own = moves.changed.iter().filter(|(key, one)| {
                one.change == change
                    && one.lane.id == lane.id
                    && reason.is_none_or(|id| one.reason.unwrap_or(0) == id)
                    && file.is_none_or(|id| key.file.0 == id)
            });
            let keys: Vec<TestKey> = own.map(|(key, _)| *key).collect();
            let rest = Window {
                offset: (window.offset - skipped).max(0),
                limit: window.limit - tests.len() as i64,
            };
            let rows = test_rows::load(
                &mut db,
                &moves.outcomes,
                Some(lane.before[0].id),
                lane.after.id,
                &keys,
                rest,
            )
            .await?;
            tests.extend(rows.into_iter().map(|row| WeekTest {
                lane: lane.describe(),
                run: lane.after.id,
                row,
            }));
            skipped += keys.len() as i64;
        }
    }
    Ok((change, tests, total))
}

#[derive(Template)]
#[template(path = "reviews/review_tests.html")]
struct TestsPage<'a> {
    frame: Frame<'a>,
    review_url: Link,
    week: Week,
    change: Change,
    total: i64,
    tests: Vec<WeekTest>,
    pager: Pager,
}

pub async fn show(State(app): AppState, Path(week): Path<String>, params: Link) -> PageResult {
    let (week, window) = (super::review::week_of(&week)?, params.window(ROWS_PER_PAGE)?);
    let (change, tests, total) = find(&app, week, &params, window).await?;
    frame::render(&TestsPage {
        frame: Frame::new(&app, "/reviews"),
        review_url: Link::at(format!("/reviews/{week}"))
            .with("project", params.get("project").unwrap_or_default()),
        pager: params.pager(window, tests.len(), Some(total)),
        week,
        change,
        total,
        tests,
    })
}

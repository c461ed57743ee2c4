//! `/compare`: any two runs, targets or branches.

use askama::Template;
use axum::extract::State;

use crate::{
    app::results::test_rows::{self, TestRow},
    model::{Outcome, RunId},
    store::{
        Db, Window,
        results::{
            lanes::{self, LiveLane},
            outcomes::{Outcomes, TestKey},
            runs::{self, RunSummary},
        },
    },
    web::{
        AppState,
        error::{self, PageResult},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;
/// Each list's key, mark and label.
const LISTS: [(&str, &str, &str); 5] = [
    ("fails-in-b", "failing", "fail only in B"),
    ("fails-in-a", "failing", "fail only in A"),
    ("fails-in-both", "failing", "fail in both"),
    ("ran-in-a", "not-run", "pass in A, not run in B"),
    ("ran-in-b", "not-run", "pass in B, not run in A"),
];

#[derive(Template)]
#[template(path = "results/compare.html")]
struct ComparePage<'a> {
    frame: Frame<'a>,
    lanes: Vec<LiveLane>,
    /// Each side's field and run.
    sides: [(&'static str, Option<RunSummary>); 2],
    tiles: Vec<Tile>,
    tests: Vec<TestRow>,
    pager: Pager,
}

fn list_of(a: Option<Outcome>, b: Option<Outcome>) -> Option<usize> {
    let (fails, passes) = (
        |outcome| outcome == Some(Outcome::Failed),
        |outcome: Option<Outcome>| outcome.is_some_and(Outcome::ended_in_pass),
    );
    [
        fails(b) && !fails(a),
        fails(a) && !fails(b),
        fails(a),
        passes(a) && !passes(b),
        passes(b) && !passes(a),
    ]
    .iter()
    .position(|holds| *holds)
}

pub struct Compared {
    runs: [RunId; 2],
    outcomes: Outcomes,
    lists: [Vec<TestKey>; 5],
    shown: usize,
}

impl Compared {
    /// Unless one is asked for, the first list that has a test is shown.
    pub async fn load(
        db: &mut Db,
        runs @ [a, b]: [RunId; 2],
        asked: Option<&str>,
    ) -> PageResult<Self> {
        let outcomes = Outcomes::load(db, &runs, None).await?;
        let mut lists: [Vec<TestKey>; 5] = Default::default();
        for (key, both) in outcomes.that_may_differ(a, b) {
            let [in_a, in_b] = both.map(|found| found.map(|found| found.outcome));
            if let Some(index) = list_of(in_a, in_b) {
                lists[index].push(key);
            }
        }
        let asked = LISTS.iter().position(|list| Some(list.0) == asked);
        Ok(Self {
            shown: asked.or(lists.iter().position(|list| !list.is_empty())).unwrap_or(0),
            runs,
            outcomes,
            lists,
        })
    }

    pub fn keys(&self) -> &[TestKey] {
        &self.lists[self.shown]
    }

    /// `before` is the outcome in A, and `outcome` that in B.
    pub async fn rows(
        &self,
        db: &mut Db,
        keys: &[TestKey],
        window: Window,
    ) -> PageResult<Vec<TestRow>> {
        // The message is that of the side which has something to explain.
        let own = usize::from(!matches!(self.shown, 1 | 4));
        let mut rows = test_rows::load(
            db,
            &self.outcomes,
            Some(self.runs[1 - own]),
            self.runs[own],
            keys,
            window,
        )
        .await?;
        rows.iter_mut()
            .filter(|_| own == 0)
            .for_each(|test| std::mem::swap(&mut test.before, &mut test.outcome));
        Ok(rows)
    }
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let window = params.window(ROWS_PER_PAGE)?;
    let mut db = app.store.snapshot().await?;
    let mut sides = [("a", None), ("b", None)];
    for (name, run) in &mut sides {
        if let Some(id) = params.parsed::<i64>(name)? {
            *run = Some(
                runs::get(&mut db, RunId(id))
                    .await?
                    .ok_or_else(|| error::missing("run", &id.to_string()))?,
            );
        }
    }
    let lanes = lanes::live(&mut db, None).await?;
    let (mut tiles, mut tests, mut total) = (Vec::new(), Vec::new(), 0);
    if let [(_, Some(a)), (_, Some(b))] = &sides
        && a.project == b.project
    {
        let compared = Compared::load(&mut db, [a.id, b.id], params.get("show")).await?;
        tiles.extend(LISTS.iter().zip(&compared.lists).enumerate().map(
            |(index, (&(key, mark, label), list))| Tile {
                mark,
                label,
                count: list.len() as i64,
                url: params.with("show", key).to_string(),
                is_current: index == compared.shown,
            },
        ));
        tests = compared.rows(&mut db, compared.keys(), window).await?;
        total = compared.keys().len() as i64;
    }
    frame::render(&ComparePage {
        frame: Frame::new(&app, "/runs"),
        pager: params.pager(window, tests.len(), Some(total)),
        lanes,
        sides,
        tiles,
        tests,
    })
}

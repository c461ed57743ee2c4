//! Any two runs side by side, such as those of two targets or two branches.

use std::collections::BTreeSet;

use super::{
    runs::{RunSummary, find},
    test_rows::{self, TestRow},
};
pub use crate::triage::diff::Difference;
use crate::{
    app::{
        App, LiveLane, Result, Window,
        paging::{Seek, Sought},
    },
    model::{RunId, TestId},
    store::{
        Db,
        results::{
            lanes,
            outcomes::{Outcomes, TestKey},
            runs::{self, RunFilter},
        },
    },
    triage::diff::Side,
};

const RUNS_OFFERED: Window = Window { offset: 0, limit: 60 };

#[derive(Clone, Copy)]
pub struct RunPair {
    pub a: RunId,
    pub b: RunId,
}

/// The tests that differ between two runs, by how they do.
struct Lists {
    runs: RunPair,
    outcomes: Outcomes,
    /// In the order in which the differences are declared.
    by_difference: [Vec<TestKey>; Difference::ALL.len()],
}

impl Lists {
    async fn load(db: &mut Db, runs: RunPair) -> Result<Self> {
        let outcomes = Outcomes::load(db, &[runs.a, runs.b], None).await?;
        let mut by_difference = Difference::ALL.map(|_| Vec::new());
        outcomes.compare(runs.a, runs.b, |key, both| {
            let [in_a, in_b] = both.map(|found| found.map(|found| found.outcome));
            if let Some(difference) = Difference::between(in_a, in_b) {
                by_difference[difference as usize].push(key);
            }
        });
        Ok(Self { runs, outcomes, by_difference })
    }

    /// Unless one is asked for, the first list that has a test is shown.
    fn shown(&self, asked: Option<Difference>) -> Difference {
        let first = Difference::ALL.into_iter().filter(|one| !self.keys(*one).is_empty()).min();
        asked.or(first).unwrap_or(Difference::FailsInB)
    }

    fn keys(&self, difference: Difference) -> &[TestKey] {
        &self.by_difference[difference as usize]
    }

    /// In each row, `before` is the outcome in A, and `outcome` is that in B.
    async fn rows(
        &self,
        db: &mut Db,
        shown: Difference,
        keys: &[TestKey],
        window: Window,
    ) -> Result<Vec<TestRow>> {
        let RunPair { a, b } = self.runs;
        match shown.side_to_explain() {
            Side::B => test_rows::load(db, &self.outcomes, Some(a), b, keys, window).await,
            Side::A => {
                let mut rows =
                    test_rows::load(db, &self.outcomes, Some(b), a, keys, window).await?;
                for row in &mut rows {
                    std::mem::swap(&mut row.before, &mut row.outcome);
                }
                Ok(rows)
            }
        }
    }
}

pub async fn tests(
    app: &App,
    runs: RunPair,
    asked: Option<Difference>,
    seek: &Seek<TestId>,
) -> Result<Sought<TestRow, TestId>> {
    let mut db = app.store.snapshot().await?;
    find(&mut db, runs.a).await?;
    find(&mut db, runs.b).await?;
    let lists = Lists::load(&mut db, runs).await?;
    let shown = lists.shown(asked);
    let keys = seek.among(lists.keys(shown).to_vec(), |key| key.test);
    let rows = lists.rows(&mut db, shown, &keys.items, Window::ALL).await?;
    Ok(keys.with(rows))
}

/// The runs that a person has picked so far, and how they differ.
pub struct Comparison {
    /// Those whose latest runs can be picked.
    pub lanes: Vec<LiveLane>,
    /// The latest runs of the lanes of those that are picked, newest first.
    pub neighbours: Vec<RunSummary>,
    pub a: Option<RunSummary>,
    pub b: Option<RunSummary>,
    /// `None` until both runs are picked, and are of one project.
    pub differences: Option<Differences>,
}

pub struct Differences {
    /// How many tests differ in each way.
    pub counts: [(Difference, usize); Difference::ALL.len()],
    pub shown: Difference,
    /// The window of the list that is shown, and that list's length.
    pub tests: Vec<TestRow>,
    pub total: usize,
}

pub async fn comparison(
    app: &App,
    a: Option<RunId>,
    b: Option<RunId>,
    asked: Option<Difference>,
    window: Window,
) -> Result<Comparison> {
    let mut db = app.store.snapshot().await?;
    let a = find_if_picked(&mut db, a).await?;
    let b = find_if_picked(&mut db, b).await?;
    let lanes = lanes::live(&mut db, None).await?;
    let differences = match (&a, &b) {
        (Some(a), Some(b)) if a.project == b.project => {
            let runs = RunPair { a: a.id, b: b.id };
            Some(differences(&mut db, runs, asked, window).await?)
        }
        _ => None,
    };
    let mut neighbours = Vec::new();
    for lane in BTreeSet::from_iter(a.iter().chain(&b).map(|run| run.lane_id)) {
        let of_lane = RunFilter { lane: Some(lane), ..RunFilter::default() };
        neighbours.extend(runs::list(&mut db, &of_lane, RUNS_OFFERED).await?);
    }
    Ok(Comparison { lanes, neighbours, a, b, differences })
}

async fn find_if_picked(db: &mut Db, id: Option<RunId>) -> Result<Option<RunSummary>> {
    let Some(id) = id else { return Ok(None) };
    find(db, id).await.map(Some)
}

async fn differences(
    db: &mut Db,
    runs: RunPair,
    asked: Option<Difference>,
    window: Window,
) -> Result<Differences> {
    let lists = Lists::load(db, runs).await?;
    let shown = lists.shown(asked);
    let keys = lists.keys(shown);
    Ok(Differences {
        counts: Difference::ALL.map(|difference| (difference, lists.keys(difference).len())),
        shown,
        tests: lists.rows(db, shown, keys, window).await?,
        total: keys.len(),
    })
}

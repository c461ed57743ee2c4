//! One run: where it came from, its jobs and reports, and what changed in it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    runs::{RunSummary, find},
    test_rows::{self, TestRow},
};
use crate::{
    app::{
        App, Error, Result, Window,
        paging::{Seek, Sought},
    },
    model::{Outcome, RunId, TestId},
    store::{
        Db,
        results::{
            diffs::Diff,
            outcomes::{Outcomes, TestKey},
            run_details, runs,
        },
    },
};
pub use crate::{
    store::results::run_details::{Check, Origin, RunJob, RunReport},
    triage::diff::Change,
};

/// In the order in which a run's counts are shown.
pub const OUTCOMES: [Outcome; 5] =
    [Outcome::Failed, Outcome::Flaky, Outcome::Passed, Outcome::Skipped, Outcome::Xfailed];
const FIRST_THOUSAND: Window = Window { offset: 0, limit: 1000 };
const REPORTS_BESIDE_TESTS: Window = Window { offset: 0, limit: 8 };

#[derive(Serialize, JsonSchema)]
pub struct RunDetails {
    #[serde(flatten)]
    pub run: RunSummary,
    pub origin: Origin,
    pub earlier_run: Option<RunId>,
    pub later_run: Option<RunId>,
    pub jobs: Vec<RunJob>,
    pub checks: Vec<Check>,
    /// The first thousand, those that are cut off or have failures first.
    pub reports: Vec<RunReport>,
}

impl RunDetails {
    pub fn infrastructure_failures(&self) -> impl Iterator<Item = &RunJob> {
        self.jobs.iter().filter(|job| job.is_standing_infrastructure_failure())
    }

    /// How many failures these reports count but do not name.
    pub fn failures_not_shown(&self) -> i32 {
        self.reports.iter().map(|report| report.not_shown).fold(0, i32::saturating_add)
    }

    pub fn mismatch(&self) -> Option<&str> {
        self.reports.iter().find_map(|report| report.mismatch.as_deref())
    }

    pub fn report_count(&self) -> Option<i64> {
        self.reports.first().map(|report| report.of_reports)
    }
}

pub async fn details(app: &App, id: RunId) -> Result<RunDetails> {
    let mut db = app.store.snapshot().await?;
    load(&mut db, id, FIRST_THOUSAND).await
}

async fn load(db: &mut Db, id: RunId, report_window: Window) -> Result<RunDetails> {
    let run = find(db, id).await?;
    let neighbours = runs::neighbours(db, id).await?;
    Ok(RunDetails {
        run,
        origin: run_details::origin(db, id).await?,
        earlier_run: neighbours.earlier,
        later_run: neighbours.later,
        jobs: run_details::jobs(db, &[id]).await?,
        checks: run_details::other_checks(db, id).await?,
        reports: run_details::reports(db, id, report_window).await?,
    })
}

/// Which of a run's tests to list.
#[derive(Clone, Copy, PartialEq)]
pub enum TestList {
    With(Outcome),
    /// Since the run before.
    Changed(Change),
}

impl TestList {
    fn all() -> impl Iterator<Item = Self> {
        OUTCOMES.map(Self::With).into_iter().chain(Change::ALL.map(Self::Changed))
    }

    pub fn keys() -> Vec<&'static str> {
        Self::all().map(Self::key).collect()
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::With(outcome) => outcome.as_str(),
            Self::Changed(change) => change.key(),
        }
    }

    /// Without a key, the failed tests.
    pub fn from_key(key: Option<&str>) -> Result<Self> {
        let Some(key) = key else { return Ok(Self::With(Outcome::Failed)) };
        let found = Self::all().find(|list| list.key() == key);
        found.ok_or_else(|| Error::BadRequest(format!("A run has no list called “{key}”.")))
    }
}

/// The outcomes of a run and of the one before it.
struct RunOutcomes {
    run: RunId,
    earlier: Option<RunId>,
    outcomes: Outcomes,
    diff: Diff,
}

impl RunOutcomes {
    async fn load(db: &mut Db, run: RunId, earlier: Option<RunId>) -> Result<Self> {
        let both: Vec<RunId> = earlier.into_iter().chain([run]).collect();
        let outcomes = Outcomes::load(db, &both, None).await?;
        let diff = earlier.map(|earlier| Diff::of(&outcomes, earlier, run)).unwrap_or_default();
        Ok(Self { run, earlier, outcomes, diff })
    }

    fn keys(&self, list: TestList) -> Vec<TestKey> {
        match list {
            TestList::With(outcome) => self.outcomes.with_outcome(self.run, outcome),
            TestList::Changed(change) => self.diff.tests(change).to_vec(),
        }
    }

    async fn rows(&self, db: &mut Db, keys: &[TestKey], window: Window) -> Result<Vec<TestRow>> {
        test_rows::load(db, &self.outcomes, self.earlier, self.run, keys, window).await
    }
}

pub async fn tests(
    app: &App,
    id: RunId,
    list: TestList,
    seek: &Seek<TestId>,
) -> Result<Sought<TestRow, TestId>> {
    let mut db = app.store.snapshot().await?;
    find(&mut db, id).await?;
    let neighbours = runs::neighbours(&mut db, id).await?;
    let outcomes = RunOutcomes::load(&mut db, id, neighbours.earlier).await?;
    let keys = seek.among(outcomes.keys(list), |key| key.test);
    let rows = outcomes.rows(&mut db, &keys.items, Window::ALL).await?;
    Ok(keys.with(rows))
}

/// A run's details, with what changed in it and a window of its tests.
pub struct RunWithTests {
    pub details: RunDetails,
    pub earlier: Option<RunSummary>,
    /// How many tests have had each change since the earlier run.
    pub changes: [(Change, usize); 5],
    pub tests: Option<ListedTests>,
}

pub struct ListedTests {
    pub rows: Vec<TestRow>,
    pub total: usize,
}

/// The window is one of the list of tests. Without a list, it is one of the run's reports.
pub async fn with_tests(
    app: &App,
    id: RunId,
    list: Option<TestList>,
    window: Window,
) -> Result<RunWithTests> {
    let mut db = app.store.snapshot().await?;
    let report_window = if list.is_some() { REPORTS_BESIDE_TESTS } else { window };
    let details = load(&mut db, id, report_window).await?;
    let outcomes = RunOutcomes::load(&mut db, id, details.earlier_run).await?;
    let earlier = match details.earlier_run {
        Some(earlier) => runs::get(&mut db, earlier).await?,
        None => None,
    };
    let tests = match list {
        Some(list) => {
            let keys = outcomes.keys(list);
            let rows = outcomes.rows(&mut db, &keys, window).await?;
            Some(ListedTests { rows, total: keys.len() })
        }
        None => None,
    };
    let changes = Change::ALL.map(|change| (change, outcomes.diff.tests(change).len()));
    Ok(RunWithTests { details, earlier, changes, tests })
}

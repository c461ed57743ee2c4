//! One test on every target and branch.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App, Error, LiveLane, Result, Window,
        failures::rows::{self, FailureRow},
    },
    config::Config,
    model::{LaneId, Outcome, PullBrief, TestId, TestName, Timing},
    recognize::{TicketScope, repro::Repro},
    store::{
        Db,
        failures::open_failures::{self, FailureFilter, OpenFailure},
        pulls::summaries,
        results::{lanes, tests},
        skips::ledger::{self, Skip, SkipFilter},
    },
    triage::{
        slowness::{self, Bar},
        statistics::median,
    },
};
pub use crate::{
    store::results::tests::{HistoryPoint, SeenError},
    triage::behaviour::Behaviour,
};

const RUNS_PER_LANE: i64 = 45;

#[derive(Serialize, JsonSchema)]
pub struct TestDetails {
    pub test: TestName,
    pub project: String,
    #[serde(flatten)]
    pub repro: Repro,
    pub history: Vec<LaneHistory>,
    pub failures: Vec<OpenFailure>,
    pub errors: Vec<SeenError>,
    pub skips: Vec<Skip>,
    pub pulls: Vec<PullBrief>,
}

#[derive(Serialize, JsonSchema)]
pub struct LaneHistory {
    pub lane: LiveLane,
    /// The last 45, oldest first.
    pub runs: Vec<HistoryPoint>,
}

pub async fn details(app: &App, id: TestId) -> Result<TestDetails> {
    let mut db = app.store.snapshot().await?;
    load(&mut db, &app.config, id).await
}

async fn load(db: &mut Db, config: &Config, id: TestId) -> Result<TestDetails> {
    let test = tests::get(db, id).await?.ok_or_else(|| Error::missing("test", id))?;
    let lanes = lanes::live(db, Some(&test.project)).await?;
    let mut runs_by_lane = tests::history(db, test.key, &lanes, RUNS_PER_LANE).await?;
    let history: Vec<LaneHistory> = lanes
        .into_iter()
        .filter_map(|lane| Some(LaneHistory { runs: runs_by_lane.remove(&lane.id)?, lane }))
        .collect();

    let of_test =
        FailureFilter { project: Some(&test.project), test: Some(id), ..FailureFilter::default() };
    let failures = open_failures::list(db, of_test, Window::ALL, &config.tickets).await?;
    let errors = tests::errors(db, id, &failed_runs(&history, &failures)).await?;
    let printed = errors.iter().flat_map(|error| [error.message.as_str(), &error.trace]);
    let launches = tests::launches(db, &[id]).await?;
    let repro = Repro::of(&test.name, launches.get(&id), printed);

    let covering = SkipFilter { covering: Some(id), ..SkipFilter::default() };
    let skips = ledger::list(db, covering, Window::ALL).await?;
    let pulls = summaries::about(db, None, Some(id)).await?;
    Ok(TestDetails {
        test: test.name,
        project: test.project,
        repro,
        history,
        failures,
        errors,
        skips,
        pulls,
    })
}

/// A test that has been skipped for long last failed before its history begins.
fn failed_runs(history: &[LaneHistory], failures: &[OpenFailure]) -> Vec<i64> {
    let in_history = history
        .iter()
        .flat_map(|lane| &lane.runs)
        .filter(|point| point.outcome.is_some_and(Outcome::had_failure))
        .map(|point| point.run.0);
    in_history.chain(failures.iter().map(|failure| failure.last_failure.run.0)).collect()
}

/// A test's details, arranged for a person to read.
pub struct ExplainedTest {
    /// Its history and its failures have moved to the two fields below.
    pub details: TestDetails,
    /// The lanes that have a result for the test, by branch.
    pub branches: Vec<Vec<ExplainedLane>>,
    pub failures: Vec<FailureRow>,
    /// How long the longer of those two lists is, on all pages.
    pub lanes: usize,
}

pub struct ExplainedLane {
    pub lane: LiveLane,
    pub runs: Vec<HistoryPoint>,
    pub behaviour: Behaviour,
    /// Why the newest run skipped the test.
    pub reason: Option<SkipReason>,
}

pub struct SkipReason {
    pub text: String,
    pub tickets: Vec<String>,
}

/// A test's times in one lane.
pub struct LaneTimes {
    pub latest: Timing,
    pub usual: Timing,
    pub is_slower: bool,
}

impl ExplainedLane {
    /// Of its passes, since a failure may come at any point. `None` if none has a time.
    pub fn times(&self) -> Option<LaneTimes> {
        let passes = self.runs.iter().filter(|point| point.outcome == Some(Outcome::Passed));
        let times = Vec::from_iter(passes.filter_map(|point| point.time));
        let slowdown = slowness::find(&times, Bar::TEST);
        Some(LaneTimes {
            latest: *times.last()?,
            is_slower: slowdown.is_some(),
            usual: slowdown.map(|slowdown| slowdown.usual).or(median(times))?,
        })
    }

    pub fn was_skipped(&self) -> bool {
        self.runs.last().and_then(|point| point.outcome).is_some_and(|outcome| !outcome.ran())
    }
}

/// The window applies to the lanes and to the failures.
pub async fn explained(app: &App, id: TestId, window: Window) -> Result<ExplainedTest> {
    let config = &app.config;
    let mut db = app.store.snapshot().await?;
    let mut details = load(&mut db, config, id).await?;
    let mut history = std::mem::take(&mut details.history);
    let mut open = std::mem::take(&mut details.failures);
    open.sort_by_cached_key(|one| (one.branch.clone(), config.targets.sort_key(&one.target)));

    let passed_once = open.iter().filter(|one| one.last_pass.is_some()).map(|one| one.lane);
    let passed_once = Vec::from_iter(passed_once);
    let all_lanes: Vec<LiveLane> = history.iter().map(|one| one.lane.clone()).collect();
    history.retain(|one| one.runs.iter().any(|point| point.outcome.is_some()));
    let lanes = history.len().max(open.len());

    let history = window.take(history);
    let failures = rows::build(&mut db, config, &all_lanes, window.take(open)).await?;
    let reason_ids: Vec<i32> = history.iter().filter_map(last_reason_id).collect();
    let reasons = tests::reasons(&mut db, &reason_ids).await?;
    db.commit().await?;

    let explained = history.into_iter().map(|one| explain(config, one, &passed_once, &reasons));
    Ok(ExplainedTest { details, branches: by_branch(config, explained), failures, lanes })
}

fn last_reason_id(history: &LaneHistory) -> Option<i32> {
    history.runs.last()?.reason_id
}

fn explain(
    config: &Config,
    history: LaneHistory,
    passed_once: &[LaneId],
    reasons: &HashMap<i32, String>,
) -> ExplainedLane {
    let reason = last_reason_id(&history).and_then(|id| reasons.get(&id));
    let LaneHistory { lane, runs } = history;
    let scope = TicketScope { repository: lane.repository.as_deref(), upstream: None };
    let reason = reason.map(|text| SkipReason {
        text: text.clone(),
        tickets: config.tickets.tickets(text, scope),
    });

    // An open failure knows of a pass even where that was before the first of these runs.
    let has_passed = passed_once.contains(&lane.id);
    let outcomes: Vec<_> = runs.iter().map(|point| (point.ran_at, point.outcome)).collect();
    ExplainedLane { behaviour: Behaviour::of(&outcomes, has_passed), lane, runs, reason }
}

/// The lanes of a branch come one after another.
fn by_branch(
    config: &Config,
    lanes: impl Iterator<Item = ExplainedLane>,
) -> Vec<Vec<ExplainedLane>> {
    let mut branches: Vec<Vec<ExplainedLane>> = Vec::new();
    for one in lanes {
        match branches.last_mut() {
            Some(branch) if branch[0].lane.is_on_branch_of(&one.lane) => branch.push(one),
            _ => branches.push(vec![one]),
        }
    }
    for branch in &mut branches {
        branch.sort_by_cached_key(|one| config.targets.sort_key(&one.lane.target));
    }
    branches
}

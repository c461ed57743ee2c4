//! One skip: its evidence, the tests that it covers, and what people have said of it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ledger::{Only, Skip},
    verdicts::{self, Verdict},
};
use crate::{
    app::{
        App, Error, Event, Result, Window,
        paging::{Seek, Sought},
    },
    config::Config,
    model::{Excerpt, LaneId, Outcome, PullLink, Selector, SkipId, TestId, TestName},
    recognize::TicketScope,
    skips::patch,
    store::{
        Db, events,
        results::{outcomes::TestKey, tests},
        skips::{
            coverage,
            details::{self, Lead},
            evidence, ledger,
            trials::TrialFilter,
        },
    },
};
pub use crate::{
    store::skips::details::{LastRun, LeadOrigin},
    triage::skip_evidence::Standing,
};

const MAX_SUGGESTIONS: usize = 8;

#[derive(Serialize, JsonSchema)]
pub struct SkipDetails {
    #[serde(flatten)]
    pub skip: Skip,
    pub standings: Vec<Standing>,
    pub patch: Option<String>,
    /// What the pull requests that take it out have shown, the newest first.
    pub trials: Vec<Verdict>,
    /// The same entry on other branches.
    pub twins: Vec<SkipId>,
    pub events: Vec<Event>,
    #[serde(skip)]
    pub selector: Selector,
    #[serde(skip)]
    pub excerpt: Excerpt,
    /// Those in its scope.
    #[serde(skip)]
    lanes: Vec<LaneId>,
}

pub async fn details(app: &App, id: SkipId) -> Result<SkipDetails> {
    let mut db = app.store.snapshot().await?;
    load(&mut db, &app.config, id).await
}

async fn load(db: &mut Db, config: &Config, id: SkipId) -> Result<SkipDetails> {
    let skip = ledger::get(db, &[id]).await?.pop().ok_or_else(|| Error::missing("skip", id))?;
    let lanes = evidence::of_skip(db, id).await?;
    let evidence: Vec<_> =
        lanes.iter().map(|lane| (&lane.target, lane.evidence.as_ref())).collect();
    let source = details::source(db, id).await?;
    Ok(SkipDetails {
        standings: Standing::per_target(&skip.scope, &evidence, &config.targets),
        patch: source.removal.map(|hunk| patch(&skip.path, &hunk)),
        trials: verdicts::list(db, TrialFilter { skip: Some(id), ..TrialFilter::default() })
            .await?,
        twins: details::twins(db, id).await?,
        events: events::of(db, &[format!("skip {id}")]).await?,
        selector: source.selector.0,
        excerpt: source.excerpt.0,
        lanes: lanes.iter().map(|lane| lane.id).collect(),
        skip,
    })
}

#[derive(Serialize, JsonSchema)]
pub struct CoveredTest {
    pub id: TestId,
    pub test: TestName,
}

impl From<(TestKey, TestName)> for CoveredTest {
    fn from((key, test): (TestKey, TestName)) -> Self {
        Self { id: key.test, test }
    }
}

pub async fn covered_tests(
    app: &App,
    id: SkipId,
    seek: &Seek<TestId>,
) -> Result<Sought<CoveredTest, TestId>> {
    let mut db = app.store.snapshot().await?;
    let keys = covered_keys(&mut db, id).await?;
    let page = seek.among(keys, |key| key.test);
    let named = tests::named(&mut db, &page.items, Window::ALL).await?;
    Ok(page.with(named.into_iter().map(CoveredTest::from).collect()))
}

async fn covered_keys(db: &mut Db, id: SkipId) -> Result<Vec<TestKey>> {
    let mut by_skip = coverage::tests_of(db, &[id]).await?;
    Ok(by_skip.remove(&id).unwrap_or_default())
}

#[derive(Deserialize)]
pub struct TestFilter {
    only: Option<Only>,
}

/// A skip's details, with a window of its tests and all that helps to decide about it.
pub struct SkipWithTests {
    pub details: SkipDetails,
    pub tests: Vec<TestOnTargets>,
    /// How many tests fit the filter.
    pub total_tests: usize,
    /// The keys of tickets that it may be about, with where each was found.
    pub suggestions: BTreeMap<String, LeadOrigin>,
    pub twins: Vec<Skip>,
    pub removing_pulls: Vec<PullLink>,
}

pub struct TestOnTargets {
    pub id: TestId,
    pub name: TestName,
    /// One for the target of each of the skip's standings.
    pub last_runs: Vec<Option<LastRun>>,
}

impl TestOnTargets {
    pub fn has_never_passed(&self) -> bool {
        let seen = || self.last_runs.iter().flatten();
        seen().any(|last| last.outcome == Outcome::Failed) && !seen().any(|last| last.has_passed)
    }
}

pub async fn with_tests(
    app: &App,
    id: SkipId,
    filter: &TestFilter,
    window: Window,
) -> Result<SkipWithTests> {
    let mut db = app.store.snapshot().await?;
    let details = load(&mut db, &app.config, id).await?;
    let keys = match filter.only {
        Some(Only::Failing) => details::failing_tests(&mut db, id).await?,
        _ => covered_keys(&mut db, id).await?,
    };
    let leads = details::ticket_leads(&mut db, id).await?;
    Ok(SkipWithTests {
        tests: on_targets(&mut db, &details, &keys, window).await?,
        total_tests: keys.len(),
        suggestions: suggestions(&app.config, &details.skip, &leads),
        twins: ledger::get(&mut db, &details.twins).await?,
        removing_pulls: details::removing_pulls(&mut db, id).await?,
        details,
    })
}

async fn on_targets(
    db: &mut Db,
    skip: &SkipDetails,
    keys: &[TestKey],
    window: Window,
) -> Result<Vec<TestOnTargets>> {
    let named = tests::named(db, keys, window).await?;
    let shown: Vec<TestKey> = named.iter().map(|(key, _)| *key).collect();
    let last = details::last_outcomes(db, &skip.lanes, &shown, None).await?;
    let tests = named.into_iter().map(|(key, name)| {
        let last_on = |standing: &Standing| last.get(&(key.test, standing.target.clone())).copied();
        TestOnTargets {
            id: key.test,
            name,
            last_runs: skip.standings.iter().map(last_on).collect(),
        }
    });
    Ok(tests.collect())
}

fn suggestions(config: &Config, skip: &Skip, leads: &[Lead]) -> BTreeMap<String, LeadOrigin> {
    let keys_in = |text: &str| {
        let mut keys = config.tickets.tickets(text, TicketScope::default());
        if config.tickets.parse(text).is_ok_and(|key| key == text) {
            keys.push(text.to_owned());
        }
        keys
    };
    leads
        .iter()
        .flat_map(|lead| keys_in(&lead.text).into_iter().map(|key| (key, lead.origin)))
        .filter(|(key, _)| !skip.tickets.contains(key) && config.ticket_url(key).is_some())
        .take(MAX_SUGGESTIONS)
        .collect()
}

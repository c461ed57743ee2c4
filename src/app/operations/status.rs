//! Whether the data is fresh, and what could not be read.

use std::collections::BTreeMap;

use chrono::{TimeDelta, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    backfill::{self, BackfillStatus},
    feeds::{self, ServiceStatus},
};
pub use crate::store::operations::{
    incidents::Incident,
    status::{ImportStatus, Problem, SourceStatus, UnplacedJob, WorkerStatus},
};
use crate::{
    app::{
        App, Result, Window,
        ci::rule_health::{self, RuleHealth},
    },
    config::Config,
    model::{ProviderName, Target, Time},
    store::{
        self, Db,
        operations::{
            incidents::{self},
            status::{self},
        },
        results::lanes,
    },
};

/// A source is stale after this long without a poll, or after three missed polls if that is longer.
const STALE_AFTER: TimeDelta = TimeDelta::hours(6);

#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub sources: Vec<SourceStatus>,
    /// Set where no worker has polled some sources for too long.
    pub stale: Option<Stale>,
    pub imports: Vec<ImportStatus>,
    pub worker: WorkerStatus,
    /// Set while older runs and pull requests are being read.
    pub backfill: Option<BackfillStatus>,
    /// Buildkite and Jenkins, where they are read.
    pub services: Vec<ServiceStatus>,
    pub rules: RuleHealth,
    pub unplaced: Vec<UnplacedJob>,
    pub problems: Vec<Problem>,
    pub incidents: Vec<Incident>,
}

#[derive(Serialize, JsonSchema)]
pub struct Stale {
    pub sources: Vec<String>,
    /// The last poll of any of them.
    pub polled_at: Time,
}

/// How long a source may go without a poll.
pub(in crate::app) fn patience(config: &Config) -> TimeDelta {
    STALE_AFTER.max(TimeDelta::seconds(config.github.poll_seconds.into()) * 3)
}

/// A source that the settings no longer name is not waited for.
pub(in crate::app) fn is_awaited(config: &Config, repository: &str) -> bool {
    config.sources.is_empty() || config.source(repository).is_some()
}

pub(in crate::app) async fn stale(db: &mut Db, config: &Config) -> Result<Option<Stale>> {
    let patience = patience(config);
    let mut late = status::polled_before(db, Utc::now() - patience).await?;
    late.retain(|(name, _)| is_awaited(config, name));
    let wanted_feeds =
        Vec::from_iter(config.sources.iter().flat_map(|source| feeds::of_source(config, source)));
    if !wanted_feeds.is_empty() {
        let late_feeds = store::ci::feeds::polled_before(db, Utc::now() - patience).await?;
        let is_wanted = |name: &str| wanted_feeds.iter().any(|(_, own)| own == name);
        late.extend(late_feeds.into_iter().filter(|(name, _)| is_wanted(name)));
    }
    let last_poll = late.iter().map(|(_, at)| *at).max();
    let sources = late.into_iter().map(|(name, _)| name).collect();
    Ok(last_poll.map(|polled_at| Stale { sources, polled_at }))
}

/// The window applies to the unplaced jobs and to the problems.
pub async fn health(app: &App, window: Window) -> Result<Health> {
    let mut db = app.store.snapshot().await?;
    Ok(Health {
        sources: status::sources(&mut db).await?,
        stale: stale(&mut db, &app.config).await?,
        imports: status::imports(&mut db).await?,
        worker: status::worker(&mut db).await?,
        backfill: backfill::of(&mut db, &app.config, ProviderName::GitHub).await?,
        services: feeds::services(&mut db, &app.config).await?,
        rules: rule_health::of(&mut db, &app.config).await?,
        unplaced: status::unplaced_jobs(&mut db, window).await?,
        problems: status::problems(&mut db, Time::default(), window).await?,
        incidents: incidents::recent(&mut db).await?,
    })
}

/// Fails if the database does not answer.
pub async fn check_database(app: &App) -> Result<()> {
    let mut db = app.store.db().await?;
    status::now(&mut db).await?;
    Ok(())
}

/// What a monitoring system watches.
pub struct Freshness {
    pub worker: WorkerStatus,
    pub sources: Vec<SourceStatus>,
    /// By project and target.
    pub newest_runs: BTreeMap<(String, Target), Time>,
}

pub async fn freshness(app: &App) -> Result<Freshness> {
    let mut db = app.store.snapshot().await?;
    let mut newest_runs = BTreeMap::new();
    for lane in lanes::live(&mut db, None).await? {
        let newest: &mut Time = newest_runs.entry((lane.project, lane.target)).or_default();
        *newest = lane.latest_ran_at.max(*newest);
    }
    Ok(Freshness {
        worker: status::worker(&mut db).await?,
        sources: status::sources(&mut db).await?,
        newest_runs,
    })
}

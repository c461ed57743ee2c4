//! Claims tasks, runs a few at a time, and decides what becomes of one that fails.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Error, Result, anyhow};
use tokio::{task::JoinSet, time::Instant};

use crate::{
    config::{Config, Source},
    ingest::old_jobs,
    model::ProviderName,
    providers::{Limits, Provider, Remedy},
    store::{
        Db, Store,
        ci::quotas,
        is_outage,
        operations::{
            incidents,
            tasks::{self, Claimed, LEASE, Owner, Setback},
        },
    },
};

const TASKS_AT_ONCE: usize = 4;
const MAX_ATTEMPTS: i32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const IDLE_WAIT: Duration = Duration::from_millis(200);

pub struct Runner {
    store: Store,
    config: Arc<Config>,
    providers: Vec<Arc<dyn Provider>>,
    owner: Owner,
    running: JoinSet<Result<()>>,
    claims: HashMap<tokio::task::Id, Claimed>,
    renewed_at: Instant,
    /// What the database has been told of each provider's limits.
    shared_limits: HashMap<ProviderName, Limits>,
    pub done: u64,
    /// Why the sync has failed: the first essential task that was given up.
    failure: Option<Error>,
}

impl Runner {
    pub async fn start(
        store: Store,
        config: Arc<Config>,
        providers: Vec<Arc<dyn Provider>>,
    ) -> Result<Self> {
        old_jobs::place_all(&store, &config).await?;
        let sources = config.sources.iter().map(Source::key).collect();
        let names = providers.iter().map(|provider| provider.name()).collect();
        let owner = Owner::register(&store, sources, names).await?;
        Ok(Self {
            store,
            config,
            providers,
            owner,
            running: JoinSet::new(),
            claims: HashMap::new(),
            renewed_at: Instant::now(),
            shared_limits: HashMap::new(),
            done: 0,
            failure: None,
        })
    }

    /// Fills the free places and waits a moment for a task to end. Returns whether any had begun.
    pub async fn step(&mut self) -> Result<bool> {
        if self.renewed_at.elapsed() > LEASE / 4 {
            let running: Vec<i64> = self.claims.values().map(|claim| claim.id).collect();
            self.owner.renew_leases(&running).await?;
            self.renewed_at = Instant::now();
        }
        while self.running.len() < TASKS_AT_ONCE {
            let Some(claim) = self.owner.claim().await? else { break };
            self.begin(claim).await?;
        }
        if self.running.is_empty() {
            tokio::time::sleep(IDLE_WAIT).await;
            return Ok(false);
        }
        let ended = tokio::time::timeout(IDLE_WAIT, self.running.join_next_with_id()).await;
        if let Ok(Some(ended)) = ended {
            let (id, result) =
                ended.unwrap_or_else(|panic| (panic.id(), Err(anyhow!("internal error: {panic}"))));
            let claim = self.claims.remove(&id).context("a task ended that was never begun")?;
            self.conclude(&claim, result).await?;
        }
        Ok(true)
    }

    pub async fn pending(&mut self) -> Result<i64> {
        Ok(self.owner.pending().await?)
    }

    pub fn into_failure(self) -> Option<Error> {
        self.failure
    }

    fn provider_of(&self, claim: &Claimed) -> Result<Arc<dyn Provider>> {
        let found = self.providers.iter().find(|provider| provider.name() == claim.provider);
        found.cloned().context("a task was claimed whose provider is not configured")
    }

    async fn begin(&mut self, claim: Claimed) -> Result<()> {
        if claim.is_taken_over {
            let mut db = self.store.db().await?;
            let problem = "Its worker stopped, and another took it over.";
            incidents::record(&mut db, &claim.description, problem).await?;
        }
        let provider = self.provider_of(&claim)?;
        let config = Arc::clone(&self.config);
        let source = claim.source.clone();
        let payload = claim.payload.clone();
        let task = self.running.spawn(async move {
            let source = config.source(&source).context("its source is not configured")?;
            provider.run(source, &payload).await
        });
        self.claims.insert(task.id(), claim);
        Ok(())
    }

    async fn conclude(&mut self, claim: &Claimed, result: Result<()>) -> Result<()> {
        let provider = self.provider_of(claim)?;
        let mut db = self.store.db().await?;
        self.share_limits(&mut db, &*provider).await?;
        match result {
            Ok(()) => {
                self.done += 1;
                Ok(tasks::finish(&mut db, claim).await?)
            }
            Err(error) => self.put_back(&mut db, &*provider, claim, error).await,
        }
    }

    /// Fails if no other task would fare better.
    async fn put_back(
        &mut self,
        db: &mut Db,
        provider: &dyn Provider,
        claim: &Claimed,
        error: Error,
    ) -> Result<()> {
        let text = format!("{error:#}");
        let remedy = provider.remedy(&error).unwrap_or(Remedy::Retry);
        // A pause is on record once, and not for each task that it holds up.
        if remedy != Remedy::WaitForQuota {
            incidents::record(db, &claim.description, &text).await?;
        }
        let setback = match remedy {
            Remedy::WaitForQuota => Setback::Postponed,
            Remedy::Retry if is_outage(&error) => Setback::Postponed,
            Remedy::Retry if claim.attempts < MAX_ATTEMPTS => {
                Setback::RetryIn(backoff(claim.attempts), &text)
            }
            Remedy::Retry | Remedy::GiveUp => {
                tracing::debug!("gave up on the {}: {text}", claim.description);
                let fails_sync = |source| provider.fails_sync(source, &claim.payload, &error);
                let source = self.config.source(&claim.source);
                if self.failure.is_none() && source.is_some_and(fails_sync) {
                    self.failure = Some(anyhow!("cannot read the {}: {text}", claim.description));
                }
                Setback::GivenUp(&text)
            }
            Remedy::NewCredentials { .. } => {
                tasks::put_back(db, claim, Setback::GivenUp(&text)).await?;
                return Err(error);
            }
        };
        Ok(tasks::put_back(db, claim, setback).await?)
    }

    /// Tells other workers, and the status page, what this one has learnt of the rate limits.
    async fn share_limits(&mut self, db: &mut Db, provider: &dyn Provider) -> Result<()> {
        let name = provider.name();
        let limits = provider.limits();
        let shared = self.shared_limits.entry(name).or_default();
        if let Some(quota) = limits.quota
            && limits.quota != shared.quota
        {
            quotas::save(db, name, quota).await?;
        }
        if let Some(pause) = &limits.pause
            && limits.pause != shared.pause
        {
            tracing::info!("{}; waiting", pause.reason);
            quotas::pause(db, name, pause.until).await?;
            incidents::record(db, &name.to_string(), &pause.reason).await?;
        }
        *shared = limits;
        Ok(())
    }
}

/// Doubles with each attempt. Up to a quarter is added by chance, so that tasks which failed
/// together do not come back together.
fn backoff(attempts: i32) -> Duration {
    let doublings = (attempts - 1).clamp(0, MAX_ATTEMPTS);
    let wait = FIRST_BACKOFF * (1 << doublings);
    wait.mul_f32(1.0 + fastrand::f32() / 4.0)
}

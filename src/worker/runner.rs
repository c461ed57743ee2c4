//! Claims tasks, runs a few at a time, and decides what becomes of one that fails.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Error, Result, anyhow};
use tokio::task::JoinSet;

use super::{bulletin::Bulletin, timer::Timer, turns::Turns};
use crate::{
    config::{Config, Source},
    ingest::old_jobs,
    model::{ProviderName, TaskClass},
    providers::{Provider, Remedy},
    store::{
        Db, Store, is_outage,
        operations::{
            incidents,
            tasks::{self, Claimed, LEASE, MAX_DEATHS, Owner, Setback},
        },
    },
};

const TASKS_AT_ONCE: usize = 4;
const MAX_ATTEMPTS: i32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const IDLE_WAIT: Duration = Duration::from_millis(200);
const NOTE_BACKFILL_EVERY: Duration = Duration::from_secs(2);
/// A task that has died with its process this often runs alone, so that it takes no other with it.
const DEATHS_OF_A_SUSPECT: i32 = 2;

pub struct Runner {
    store: Store,
    config: Arc<Config>,
    providers: Vec<Arc<dyn Provider>>,
    owner: Owner,
    running: JoinSet<Result<()>>,
    claims: HashMap<tokio::task::Id, Claimed>,
    turns: Turns,
    /// It has been claimed, and begins once all other tasks have ended.
    waiting_suspect: Option<Claimed>,
    lease_timer: Timer,
    backfill_timer: Timer,
    bulletins: HashMap<ProviderName, Bulletin>,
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
        let sources = Vec::from_iter(config.sources.iter().map(Source::key));
        let names = providers.iter().map(|provider| provider.name()).collect();
        let owner = Owner::register(&store, sources.clone(), names).await?;
        Ok(Self {
            store,
            config,
            providers,
            owner,
            running: JoinSet::new(),
            claims: HashMap::new(),
            turns: Turns::new(sources),
            waiting_suspect: None,
            lease_timer: Timer::new(LEASE / 4),
            backfill_timer: Timer::new(NOTE_BACKFILL_EVERY),
            bulletins: HashMap::new(),
            done: 0,
            failure: None,
        })
    }

    /// Fills the free places and waits a moment for a task to end. Returns whether any had begun.
    pub async fn step(&mut self) -> Result<bool> {
        if self.lease_timer.fires() {
            let claims = self.claims.values().chain(&self.waiting_suspect);
            self.owner.renew_leases(&Vec::from_iter(claims.map(|claim| claim.id))).await?;
        }
        if self.backfill_timer.fires() {
            self.note_backfills().await?;
        }
        self.fill_places().await?;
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
            // What a poll has queued is counted before any of it is done.
            if claim.class == TaskClass::Poll {
                self.note_backfills().await?;
            }
        }
        Ok(true)
    }

    pub async fn note_backfills(&mut self) -> Result<()> {
        let mut db = self.store.db().await?;
        for provider in &self.providers {
            let bulletin = self.bulletins.entry(provider.name()).or_default();
            bulletin.note_backfill(&mut db, &self.config, &**provider).await?;
        }
        Ok(())
    }

    pub fn owner_id(&self) -> i32 {
        self.owner.id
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

    async fn fill_places(&mut self) -> Result<()> {
        let is_suspect = |claim: &Claimed| claim.deaths >= DEATHS_OF_A_SUSPECT;
        while self.running.len() < TASKS_AT_ONCE
            && self.waiting_suspect.is_none()
            && !self.claims.values().any(is_suspect)
        {
            let running = Vec::from_iter(self.claims.values());
            let Some(claim) = self.turns.claim(&mut self.owner, &running).await? else { break };
            if claim.is_taken_over {
                self.note_takeover(&claim).await?;
            }
            if claim.deaths >= MAX_DEATHS {
                self.set_aside(&claim).await?;
            } else if is_suspect(&claim) {
                self.waiting_suspect = Some(claim);
            } else {
                self.begin(claim)?;
            }
        }
        match self.waiting_suspect.take_if(|_| self.running.is_empty()) {
            Some(suspect) => self.begin(suspect),
            None => Ok(()),
        }
    }

    async fn note_takeover(&self, claim: &Claimed) -> Result<()> {
        let problem = "Its worker stopped, and another took it over.";
        Ok(incidents::record(&mut self.store.db().await?, &claim.description, problem).await?)
    }

    async fn set_aside(&self, claim: &Claimed) -> Result<()> {
        let why = format!(
            "It is set aside, since its process has died {MAX_DEATHS} times while working on it. \
             Run `gfxtriage sync --retry-set-aside` to try it again."
        );
        tracing::warn!("cannot read the {}: {why}", claim.description);
        Ok(tasks::put_back(&mut self.store.db().await?, claim, Setback::GivenUp(&why)).await?)
    }

    fn begin(&mut self, claim: Claimed) -> Result<()> {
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
        let mut db = self.store.routine_db().await?;
        let bulletin = self.bulletins.entry(claim.provider).or_default();
        bulletin.share_limits(&mut db, &*provider).await?;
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
}

/// Doubles with each attempt. Up to a quarter is added by chance, so that tasks which failed
/// together do not come back together.
fn backoff(attempts: i32) -> Duration {
    let doublings = (attempts - 1).clamp(0, MAX_ATTEMPTS);
    let wait = FIRST_BACKOFF * (1 << doublings);
    wait.mul_f32(1.0 + fastrand::f32() / 4.0)
}

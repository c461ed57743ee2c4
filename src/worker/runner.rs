//! Claims tasks, runs a few at a time, and decides what becomes of one that fails.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, anyhow};
use chrono::Utc;
use tokio::{task::JoinSet, time::Instant};

use super::{Worker, task::Task};
use crate::{
    clients::github,
    model::Time,
    store::operations::{
        incidents,
        tasks::{self, Claimed, LEASE, Owner, Setback},
    },
};

const TASKS_AT_ONCE: usize = 4;
const MAX_ATTEMPTS: i32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const IDLE_WAIT: Duration = Duration::from_millis(200);

pub struct Runner {
    worker: Worker,
    owner: Owner,
    running: JoinSet<Result<()>>,
    claims: HashMap<tokio::task::Id, Claimed>,
    renewed: Instant,
    pub done: u64,
    /// The first essential task that was given up.
    failure: Option<anyhow::Error>,
    saved_quota: Option<github::Quota>,
    announced_pause: Option<Time>,
}

impl Runner {
    pub async fn start(worker: Worker) -> Result<Self> {
        let sources = worker.source_keys();
        Ok(Self {
            owner: Owner::register(&worker.store, sources).await?,
            worker,
            running: JoinSet::new(),
            claims: HashMap::new(),
            renewed: Instant::now(),
            done: 0,
            failure: None,
            saved_quota: None,
            announced_pause: None,
        })
    }

    /// Fills the free places and waits a moment for a task to end. Returns whether any had begun.
    pub async fn step(&mut self) -> Result<bool> {
        if self.renewed.elapsed() > LEASE / 4 {
            let running: Vec<i64> = self.claims.values().map(|claim| claim.id).collect();
            self.owner.renew_leases(&running).await?;
            self.renewed = Instant::now();
        }
        while self.running.len() < TASKS_AT_ONCE {
            let Some(claim) = self.owner.claim().await? else { break };
            if claim.is_taken_over {
                incidents::record(
                    &mut self.worker.store.db().await?,
                    &claim.description,
                    "Its worker stopped, and another took it over.",
                )
                .await?;
            }
            let id = self.running.spawn(execute(self.worker.clone(), &claim)).id();
            self.claims.insert(id, claim);
        }
        match tokio::time::timeout(IDLE_WAIT, self.running.join_next_with_id()).await {
            Ok(Some(Ok((id, result)))) => self.conclude(id, result).await?,
            Ok(Some(Err(panic))) => {
                self.conclude(panic.id(), Err(anyhow!("internal error: {panic}"))).await?
            }
            Err(_) => {}
            Ok(None) => {
                tokio::time::sleep(IDLE_WAIT).await;
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn pending(&mut self) -> Result<i64> {
        Ok(self.owner.pending().await?)
    }

    pub fn into_failure(self) -> Option<anyhow::Error> {
        self.failure
    }

    async fn conclude(&mut self, id: tokio::task::Id, result: Result<()>) -> Result<()> {
        let claim = self.claims.remove(&id).context("a task ended that was never begun")?;
        let mut db = self.worker.store.db().await?;
        self.share_limits(&mut db).await?;
        let Err(error) = result else {
            self.done += 1;
            return Ok(tasks::finish(&mut db, &claim).await?);
        };
        let text = format!("{error:#}");
        if !matches!(error.downcast_ref(), Some(github::Error::RateLimited { .. })) {
            incidents::record(&mut db, &claim.description, &text).await?;
        }
        let setback = match error.downcast_ref::<github::Error>() {
            Some(github::Error::RateLimited { .. }) => Setback::Postponed,
            None if crate::store::is_outage(&error) => Setback::Postponed,
            Some(github::Error::BadToken(_) | github::Error::BadAppKey(_)) => {
                // No other task would fare better.
                tasks::put_back(&mut db, &claim, Setback::GivenUp(&text)).await?;
                return Err(error);
            }
            Some(github::Error::Transient(_)) | None if claim.attempts < MAX_ATTEMPTS => {
                let backoff = FIRST_BACKOFF * (1 << (claim.attempts - 1).clamp(0, 10));
                Setback::RetryIn(backoff.mul_f32(1.0 + fastrand::f32() / 4.0), &text)
            }
            _ => Setback::GivenUp(&text),
        };
        if matches!(setback, Setback::GivenUp(_)) {
            // A preset names many repositories, and one that this token cannot see stops no other.
            let is_excused =
                self.worker.config.source(&claim.source).is_some_and(|source| source.is_optional)
                    && matches!(error.downcast_ref(), Some(github::Error::NoRepository(_)));
            if !is_excused
                && serde_json::from_value::<Task>(claim.payload.clone())
                    .is_ok_and(|task| task.is_essential())
            {
                self.failure.get_or_insert_with(|| {
                    anyhow!("cannot read the {}: {text}", claim.description)
                });
            }
            tracing::debug!("gave up on the {}: {text}", claim.description);
        }
        Ok(tasks::put_back(&mut db, &claim, setback).await?)
    }

    /// Tells other workers, and the status page, what this one has learnt of the rate limits.
    async fn share_limits(&mut self, db: &mut crate::store::Db) -> Result<()> {
        let (quota, pause) = {
            let limits = self.worker.github.limits();
            (limits.quota, limits.paused_until(Utc::now()))
        };
        if let Some(quota) = quota.filter(|_| quota != self.saved_quota) {
            tasks::save_quota(db, quota.allowed, quota.remaining, quota.resets_at).await?;
            self.saved_quota = Some(quota);
        }
        if let Some(until) = pause.filter(|_| pause != self.announced_pause) {
            tracing::info!("{}; waiting", github::Error::RateLimited { until });
            tasks::pause_github(db, until).await?;
            incidents::record(db, "GitHub", &github::Error::RateLimited { until }.to_string())
                .await?;
            self.announced_pause = pause;
        }
        Ok(())
    }
}

fn execute(worker: Worker, claim: &Claimed) -> impl Future<Output = Result<()>> + use<> {
    let (payload, source) = (claim.payload.clone(), claim.source.clone());
    async move {
        let task: Task =
            serde_json::from_value(payload).context("the task is of a newer gfxtriage")?;
        task.run(&worker, worker.config.source(&source).context("its source is not configured")?)
            .await
    }
}

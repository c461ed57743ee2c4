//! Pulls from GitHub through a queue of tasks in Postgres.
//!
//! A task stores its results and queues its follow-ups in one transaction, and is deleted only
//! afterwards. So a worker can be killed at any point: the task runs again, to the same end.

mod artifact;
mod checks;
mod comments;
mod disabled_issues;
mod downloads;
mod job;
mod landing;
mod lists;
mod poll;
mod poll_checks;
mod poll_pulls;
mod poll_runs;
mod ports;
mod pull_details;
mod review_post;
mod runner;
mod skip_lists;
mod task;
mod upkeep;
mod workflow_run;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use chrono::{NaiveTime, TimeDelta, Utc};
pub use upkeep::Upkeep;

use self::{runner::Runner, task::Task};
use crate::{
    clients::github::{self, GitHub},
    config::{Config, Source},
    ingest::judging,
    model::Time,
    store::{
        Store,
        operations::{incidents, tasks},
    },
};

const DEFAULT_LOOKBACK: TimeDelta = TimeDelta::days(14);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const REST_BEFORE_ANOTHER_ROUND: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
pub struct Worker {
    store: Store,
    config: Arc<Config>,
    github: Arc<GitHub>,
}

impl Worker {
    pub fn new(store: Store, config: Arc<Config>, github: GitHub) -> Self {
        Self { store, config, github: Arc::new(github) }
    }

    pub fn upkeep(&self) -> Upkeep {
        Upkeep {
            store: self.store.clone(),
            config: Arc::clone(&self.config),
            github: Some(Arc::clone(&self.github)),
        }
    }

    /// One pass over all sources. It fails if runs could not be listed; lesser problems are stored.
    /// `on_progress` is told how many tasks are done, and how many are known to be left.
    pub async fn sync(&self, since: Option<Time>, on_progress: impl Fn(u64, u64)) -> Result<()> {
        self.queue_polls(&self.source_keys(), since, Duration::ZERO).await?;
        self.drain(on_progress).await
    }

    /// Fetches one pull request of a source, however old, with its ports.
    pub async fn fetch_pull(&self, source: &Source, number: i32) -> Result<()> {
        Task::Pull { repo: source.repo.to_string(), number }
            .enqueue(&mut self.store.db().await?, source)
            .await?;
        self.drain(|_, _| {}).await
    }

    async fn drain(&self, on_progress: impl Fn(u64, u64)) -> Result<()> {
        let mut runner = Runner::start(self.clone()).await?;
        let mut counted = Instant::now();
        loop {
            let is_busy = runner.step().await?;
            if !is_busy || counted.elapsed() > PROGRESS_INTERVAL {
                let left = runner.pending().await?;
                on_progress(runner.done, left.unsigned_abs());
                counted = Instant::now();
                if !is_busy && left == 0 {
                    self.upkeep().once().await?;
                    return runner.into_failure().map_or(Ok(()), Err);
                }
            }
        }
    }

    /// Polls and works through outages of GitHub and of the database. It ends only if the token is
    /// refused from the start; one that expires later leaves the pages up, and shows on `/status`.
    pub async fn run(self) -> Result<()> {
        let interval = Duration::from_secs(self.config.github.poll_seconds.into());
        let mut outage = None;
        loop {
            let Err(error) = self.work(interval, &mut outage).await;
            if crate::store::is_outage(&error) {
                outage = Some(format!(
                    "The worker lost it, and went on when it was back: {}",
                    error.root_cause()
                ));
            }
            let refused = matches!(
                error.downcast_ref(),
                Some(github::Error::BadToken(_) | github::Error::BadAppKey(_))
            );
            if refused && !self.github.limits().was_ever_served {
                return Err(error);
            }
            tracing::error!("{error:#}");
            tokio::time::sleep(if refused { interval } else { Duration::from_secs(2) }).await;
        }
    }

    async fn work(
        &self,
        interval: Duration,
        outage: &mut Option<String>,
    ) -> Result<std::convert::Infallible> {
        let mut runner = Runner::start(self.clone()).await?;
        if let Some(problem) = outage.take() {
            incidents::record(&mut self.store.db().await?, "The database", &problem).await?;
        }
        let (keys, mut judged_after, mut rest) = (self.source_keys(), 0, Duration::ZERO);
        loop {
            // Another worker may have just polled, and they share one quota.
            let due = tasks::unpolled(
                &mut self.store.db().await?,
                &keys,
                std::mem::replace(&mut rest, interval / 2),
            )
            .await?;
            self.queue_polls(&due, None, REST_BEFORE_ANOTHER_ROUND).await?;
            judging::catch_up(&self.store, &self.config).await?;
            let next_poll = tokio::time::Instant::now() + interval;
            while tokio::time::Instant::now() < next_poll {
                let prompted = tasks::take_prompts(&mut self.store.db().await?, &keys).await?;
                if !prompted.is_empty() {
                    self.queue_polls(&prompted, None, REST_BEFORE_ANOTHER_ROUND).await?;
                }
                let is_idle = !runner.step().await?;
                // New runs are judged as they come; other changes, such as to lists, when the queue rests.
                if is_idle && runner.done != judged_after {
                    judged_after = runner.done;
                    judging::catch_up(&self.store, &self.config).await?;
                }
            }
        }
    }

    fn source_keys(&self) -> Vec<String> {
        self.config.sources.iter().map(Source::key).collect()
    }

    async fn queue_polls(
        &self,
        sources: &[String],
        since: Option<Time>,
        rest: Duration,
    ) -> Result<()> {
        // From midnight, so that the polls of one day are the same task.
        let since = since.unwrap_or(
            (Utc::now() - DEFAULT_LOOKBACK).date_naive().and_time(NaiveTime::MIN).and_utc(),
        );
        let mut transaction = self.store.begin().await?;
        for source in self.config.sources.iter().filter(|source| sources.contains(&source.key())) {
            Task::Poll { since }.enqueue(&mut transaction, source).await?;
        }
        tasks::revive(&mut transaction, rest).await?;
        Ok(transaction.commit().await?)
    }
}

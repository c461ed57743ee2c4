//! Has the providers poll the sources, once or for ever, and sees that the queue is worked off.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicI32, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use chrono::{NaiveTime, Utc};
use tokio::time::Instant;

use super::{runner::Runner, timer::Timer, upkeep::Upkeep};
use crate::{
    clients::CiClients,
    config::{Config, Source},
    ingest::judging,
    model::Time,
    providers::{
        Provider, Remedy, buildkite::BuildkiteProvider, github::GitHubProvider,
        jenkins::JenkinsProvider,
    },
    store::{
        Store,
        ci::{pipelines, rechecks, repositories},
        is_outage,
        operations::{incidents, prompts, tasks},
    },
};

/// How often between two polls a running nightly is asked whether it has ended.
const WATCHES_PER_POLL: u32 = 10;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// How long a task that was given up rests before a poll gives it another round.
const REST_BEFORE_ANOTHER_ROUND: Duration = Duration::from_secs(15 * 60);
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(2);

pub struct Worker {
    store: Store,
    config: Arc<Config>,
    providers: Vec<Arc<dyn Provider>>,
    upkeep: Upkeep,
    /// The name on the claims of its latest runner; zero before the first.
    owner_id: AtomicI32,
}

impl Worker {
    pub fn new(store: Store, config: Arc<Config>, clients: CiClients) -> Self {
        let CiClients { github, buildkite, jenkins } = clients;
        let github = github.map(Arc::new);
        let mut providers: Vec<Arc<dyn Provider>> = Vec::new();
        if let Some(github) = github.clone() {
            providers.push(Arc::new(GitHubProvider::new(
                store.clone(),
                Arc::clone(&config),
                github,
            )));
        }
        if let Some(client) = buildkite {
            providers.push(Arc::new(BuildkiteProvider::new(
                store.clone(),
                Arc::clone(&config),
                client,
            )));
        }
        if !jenkins.is_empty() {
            providers.push(Arc::new(JenkinsProvider::new(
                store.clone(),
                Arc::clone(&config),
                jenkins,
            )));
        }
        let upkeep = Upkeep { store: store.clone(), config: Arc::clone(&config), github };
        Self { store, config, providers, upkeep, owner_id: AtomicI32::new(0) }
    }

    pub fn upkeep(&self) -> Upkeep {
        self.upkeep.clone()
    }

    /// One pass over all sources. It fails if runs could not be listed; lesser problems are stored.
    /// `on_progress` is told how many tasks are done, and how many are known to be left.
    pub async fn sync(&self, since: Option<Time>, on_progress: impl Fn(u64, u64)) -> Result<()> {
        rechecks::hasten(&mut self.store.db().await?).await?;
        self.queue_polls(&self.source_keys(), since, Duration::ZERO).await?;
        self.drain(on_progress).await
    }

    /// Fetches one pull request of a source, however old, with its ports.
    pub async fn fetch_pull(&self, source: &Source, number: i32) -> Result<()> {
        let task = GitHubProvider::pull_task(source, number)?;
        let mut db = self.store.db().await?;
        tasks::enqueue(&mut db, &task).await?;
        tasks::wake(&mut db, &task.key).await?;
        drop(db);
        self.drain(|_, _| {}).await
    }

    /// Polls and works through outages of the providers and of the database. It ends only if
    /// credentials are refused from the start; those that expire later leave the pages up, and show
    /// on `/status`.
    pub async fn run(&self) -> Result<()> {
        let mut unrecorded_outage = None;
        loop {
            let Err(error) = self.work(&mut unrecorded_outage).await;
            if is_outage(&error) {
                let cause = error.root_cause();
                unrecorded_outage =
                    Some(format!("The worker lost it, and went on when it was back: {cause}"));
            }
            let wait = match self.providers.iter().find_map(|provider| provider.remedy(&error)) {
                Some(Remedy::NewCredentials { has_ever_worked: false }) => return Err(error),
                Some(Remedy::NewCredentials { has_ever_worked: true }) => self.poll_interval(),
                _ => WAIT_AFTER_ERROR,
            };
            tracing::error!("{error:#}");
            tokio::time::sleep(wait).await;
        }
    }

    /// Frees the tasks that it was stopped at, so that they are not taken to have killed it.
    pub async fn release_tasks(&self) -> Result<()> {
        let mut db = self.store.db().await?;
        Ok(tasks::release(&mut db, self.owner_id.load(Ordering::Relaxed)).await?)
    }

    async fn drain(&self, on_progress: impl Fn(u64, u64)) -> Result<()> {
        let mut runner = self.runner().await?;
        let mut counted_at = Instant::now();
        loop {
            let is_busy = runner.step().await?;
            if is_busy && counted_at.elapsed() <= PROGRESS_INTERVAL {
                continue;
            }
            let left = runner.pending().await?;
            on_progress(runner.done, left.unsigned_abs());
            counted_at = Instant::now();
            if !is_busy && left == 0 {
                runner.note_backfills().await?;
                self.upkeep.once().await?;
                return runner.into_failure().map_or(Ok(()), Err);
            }
        }
    }

    async fn work(&self, unrecorded_outage: &mut Option<String>) -> Result<Infallible> {
        let mut runner = self.runner().await?;
        if let Some(problem) = unrecorded_outage.take() {
            let mut db = self.store.db().await?;
            incidents::record(&mut db, "The database", &problem).await?;
        }
        let mut done_when_judged = 0;
        let mut watch_timer = Timer::new(self.poll_interval() / WATCHES_PER_POLL);
        self.poll_unless_polled_within(Duration::ZERO).await?;
        loop {
            judging::catch_up(&self.store, &self.config).await?;
            let next_poll = Instant::now() + self.poll_interval();
            while Instant::now() < next_poll {
                if watch_timer.fires() {
                    self.watch_nightlies().await?;
                }
                self.poll_prompted().await?;
                let is_busy = runner.step().await?;
                // New runs are judged as they come; other changes, such as to lists, when the
                // queue rests.
                if !is_busy && runner.done != done_when_judged {
                    done_when_judged = runner.done;
                    judging::catch_up(&self.store, &self.config).await?;
                }
            }
            // Another worker may have just polled, and they share one quota.
            self.poll_unless_polled_within(self.poll_interval() / 2).await?;
        }
    }

    async fn poll_unless_polled_within(&self, age: Duration) -> Result<()> {
        let mut db = self.store.db().await?;
        let due = prompts::unpolled(&mut db, &self.source_keys(), age).await?;
        drop(db);
        self.queue_polls(&due, None, REST_BEFORE_ANOTHER_ROUND).await
    }

    async fn watch_nightlies(&self) -> Result<()> {
        let mut db = self.store.db().await?;
        for pipeline in pipelines::running_nightlies(&mut db).await? {
            let repository = repositories::get(&mut db, pipeline.repository).await?;
            let source = self.config.source(&repository.name);
            let provider = self.providers.iter().find(|one| one.name() == pipeline.provider);
            if let Some((source, provider)) = source.zip(provider)
                && source.wants(&pipeline, repository.default_branch.as_deref())
            {
                tasks::enqueue(&mut db, &provider.watch(source, &pipeline)?).await?;
            }
        }
        Ok(())
    }

    /// Polls the sources that there is news of.
    async fn poll_prompted(&self) -> Result<()> {
        let mut db = self.store.db().await?;
        let prompted = prompts::take(&mut db, &self.source_keys()).await?;
        drop(db);
        if prompted.is_empty() {
            return Ok(());
        }
        self.queue_polls(&prompted, None, REST_BEFORE_ANOTHER_ROUND).await
    }

    /// Also gives another round to the tasks that were given up at least `rest` ago.
    async fn queue_polls(
        &self,
        keys: &[String],
        since: Option<Time>,
        rest: Duration,
    ) -> Result<()> {
        let since = since.unwrap_or_else(|| self.default_since());
        let mut transaction = self.store.begin().await?;
        for source in self.config.sources.iter().filter(|source| keys.contains(&source.key())) {
            for provider in &self.providers {
                for poll in provider.polls(source, since)? {
                    tasks::enqueue(&mut transaction, &poll).await?;
                }
            }
        }
        tasks::revive(&mut transaction, rest).await?;
        Ok(transaction.commit().await?)
    }

    async fn runner(&self) -> Result<Runner> {
        self.release_tasks().await?;
        let config = Arc::clone(&self.config);
        let runner = Runner::start(self.store.clone(), config, self.providers.clone()).await?;
        self.owner_id.store(runner.owner_id(), Ordering::Relaxed);
        Ok(runner)
    }

    fn source_keys(&self) -> Vec<String> {
        self.config.sources.iter().map(Source::key).collect()
    }

    fn poll_interval(&self) -> Duration {
        Duration::from_secs(self.config.github.poll_seconds.into())
    }

    /// A midnight, so that the polls of one day are the same task.
    fn default_since(&self) -> Time {
        let day = (Utc::now() - self.config.github.lookback).date_naive();
        day.and_time(NaiveTime::MIN).and_utc()
    }
}

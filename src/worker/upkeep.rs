//! The work that belongs to no source, and its timers: tickets' states, findings, comments, the
//! review, retention and messages to the chat. Each of these fails on its own.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{announcements, comments::Commenter, review_post, tickets, timer::Timer};
use crate::{
    app::{pulls, reviews},
    clients::github::GitHub,
    config::Config,
    ingest::{judging, retention},
    store::{Store, is_outage, operations::incidents, skips::evidence},
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// A round is followed by a pause this many times as long, so that upkeep never takes more than a
/// small share of a long backfill.
const PAUSE_PER_WORK: u32 = 10;
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(30);
const TICKETS_EVERY: Duration = Duration::from_secs(10);
const CHAT_EVERY: Duration = Duration::from_secs(10);
const REVIEW_EVERY: Duration = Duration::from_secs(30);
const RETENTION_EVERY: Duration = Duration::from_secs(3600);
/// A ticket's state is asked for again once it is this old.
const TICKET_AGE: Duration = Duration::from_secs(15 * 60);

// What the status page calls each part when it has failed.
const JUDGING: &str = "Judging skips";
const FIGURES: &str = "Preparing the review";
const RETENTION: &str = "Retention";
const TICKETS: &str = "Reading tickets";
const NEW_CAUSES: &str = "Telling the chat of new causes";
const REVIEW_POST: &str = "Posting the review to the chat";
const COMMENTS: &str = "Commenting on pull requests";

#[derive(Clone)]
pub struct Upkeep {
    pub store: Store,
    pub config: Arc<Config>,
    pub github: Option<Arc<GitHub>>,
}

impl Upkeep {
    /// For the end of a sync. A chat that is down is told the next time.
    pub async fn once(&self) -> Result<()> {
        let Self { store, config, .. } = self;
        judging::catch_up(store, config).await?;
        retention::apply(store, config, false).await?;
        self.refresh_tickets(Duration::ZERO).await?;
        self.settle(NEW_CAUSES, announcements::post_new_causes(store, config).await).await;
        self.settle(COMMENTS, self.comment(&mut Commenter::default()).await).await;
        self.settle(REVIEW_POST, review_post::when_due(store, config).await).await;
        Ok(())
    }

    /// What waits for another service has a loop of its own, so that it holds up nothing else.
    pub async fn run(self) -> Result<()> {
        // Boxed, since each caller would otherwise hold copies of all four on its stack.
        let (never, ..) = tokio::join!(
            Box::pin(self.keep_data()),
            Box::pin(self.keep_tickets()),
            Box::pin(self.keep_chat()),
            Box::pin(self.keep_comments()),
        );
        match never {}
    }

    async fn keep_data(&self) -> Infallible {
        let mut judging = Timer::new(Duration::ZERO);
        let mut figures = Timer::new(REVIEW_EVERY);
        let mut retention = Timer::new(RETENTION_EVERY);
        loop {
            let started = Instant::now();
            self.when_due(&mut judging, JUDGING, self.judge_changes()).await;
            self.when_due(&mut figures, FIGURES, self.prepare_figures()).await;
            self.when_due(&mut retention, RETENTION, self.apply_retention()).await;
            tokio::time::sleep(SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_WORK)).await;
        }
    }

    async fn keep_tickets(&self) -> Infallible {
        let mut timer = Timer::new(TICKETS_EVERY);
        loop {
            self.when_due(&mut timer, TICKETS, self.refresh_tickets(TICKET_AGE)).await;
            tokio::time::sleep(SHORTEST_PAUSE).await;
        }
    }

    async fn keep_chat(&self) -> Infallible {
        let Self { store, config, .. } = self;
        let mut causes = Timer::new(CHAT_EVERY);
        let mut review = Timer::new(CHAT_EVERY);
        loop {
            self.when_due(&mut causes, NEW_CAUSES, announcements::post_new_causes(store, config))
                .await;
            self.when_due(&mut review, REVIEW_POST, review_post::when_due(store, config)).await;
            tokio::time::sleep(SHORTEST_PAUSE).await;
        }
    }

    async fn keep_comments(&self) -> Infallible {
        let mut timer = Timer::new(Duration::from_secs(self.config.github.poll_seconds.into()));
        let mut commenter = Commenter::default();
        loop {
            let started = Instant::now();
            self.when_due(&mut timer, COMMENTS, self.comment(&mut commenter)).await;
            tokio::time::sleep(SHORTEST_PAUSE.max(started.elapsed())).await;
        }
    }

    async fn when_due(
        &self,
        timer: &mut Timer,
        subject: &str,
        work: impl Future<Output = Result<()>>,
    ) {
        if timer.fires() {
            let result = work.await;
            if result.is_err() {
                timer.put_off(WAIT_AFTER_ERROR);
            }
            self.settle(subject, result).await;
        }
    }

    /// Puts a failure in the log and on the status page.
    async fn settle(&self, subject: &str, result: Result<()>) {
        let Err(error) = result else { return };
        let problem = format!("{error:#}");
        tracing::warn!("{problem}");
        if !is_outage(&error)
            && let Ok(mut db) = self.store.db().await
        {
            // If this fails too, the log has it.
            let _ = incidents::record(&mut db, subject, &problem).await;
        }
    }

    async fn judge_changes(&self) -> Result<()> {
        let has_changes = evidence::has_changed_lanes(&mut self.store.db().await?).await?;
        if has_changes {
            judging::catch_up(&self.store, &self.config).await?;
        }
        Ok(())
    }

    async fn prepare_figures(&self) -> Result<()> {
        let mut db = self.store.db().await?;
        reviews::prepare(&mut db, &self.config).await?;
        Ok(pulls::list::prepare(&mut db, &self.config.targets).await?)
    }

    async fn apply_retention(&self) -> Result<()> {
        retention::apply(&self.store, &self.config, false).await.map(drop)
    }

    async fn refresh_tickets(&self, max_age: Duration) -> Result<()> {
        let Self { store, config, github } = self;
        let has_found_a_pull = tickets::refresh(store, config, github.as_deref(), max_age).await?;
        if has_found_a_pull {
            judging::catch_up(store, config).await?;
        }
        Ok(())
    }

    async fn comment(&self, commenter: &mut Commenter) -> Result<()> {
        match &self.github {
            Some(github) => commenter.update(&self.store, &self.config, github).await,
            None => Ok(()),
        }
    }
}

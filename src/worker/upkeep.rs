//! The work that belongs to no source, and its timers: tickets' states, findings, comments, the
//! review, retention and messages to the chat.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{announcements, comments, review_post, tickets};
use crate::{
    app::{pulls, reviews},
    clients::github::GitHub,
    config::Config,
    ingest::{judging, retention},
    store::{Store, skips::evidence},
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// A round is followed by a pause this many times as long, so that upkeep never takes more than a
/// small share of a long backfill.
const PAUSE_PER_WORK: u32 = 10;
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(30);
const TICKETS_EVERY: Duration = Duration::from_secs(10);
const REVIEW_EVERY: Duration = Duration::from_secs(30);
const RETENTION_EVERY: Duration = Duration::from_secs(3600);
/// A ticket's state is asked for again once it is this old.
const TICKET_AGE: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
pub struct Upkeep {
    pub store: Store,
    pub config: Arc<Config>,
    pub github: Option<Arc<GitHub>>,
}

impl Upkeep {
    /// For the end of a sync. A chat that is down is told the next time.
    pub async fn once(&self) -> Result<()> {
        let Self { store, config, github } = self;
        judging::catch_up(store, config).await?;
        retention::apply(store, config, false).await?;
        let has_found_a_pull =
            tickets::refresh(store, config, github.as_deref(), Duration::ZERO).await?;
        if has_found_a_pull {
            judging::catch_up(store, config).await?;
        }
        let posts = [
            announcements::post_new_causes(store, config).await,
            self.comment().await,
            review_post::when_due(store, config).await,
        ];
        for error in posts.into_iter().filter_map(Result::err) {
            tracing::warn!("{error:#}");
        }
        Ok(())
    }

    pub async fn run(self) -> Result<()> {
        let mut timers = Timers {
            tickets: Timer::new(TICKETS_EVERY),
            comments: Timer::new(Duration::from_secs(self.config.github.poll_seconds.into())),
            review: Timer::new(REVIEW_EVERY),
            retention: Timer::new(RETENTION_EVERY),
        };
        loop {
            let pause = match self.round(&mut timers).await {
                Ok(worked) => SHORTEST_PAUSE.max(worked * PAUSE_PER_WORK),
                Err(error) => {
                    tracing::error!("{error:#}");
                    WAIT_AFTER_ERROR
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Does what is due. Returns how long that took, not counting tickets and the chat, which
    /// mostly wait for other services.
    async fn round(&self, timers: &mut Timers) -> Result<Duration> {
        let Self { store, config, github } = self;
        let mut db = store.db().await?;
        let mut needs_judging = evidence::has_changed_lanes(&mut db).await?;
        drop(db);
        if timers.tickets.fires() {
            needs_judging |= tickets::refresh(store, config, github.as_deref(), TICKET_AGE).await?;
            announcements::post_new_causes(store, config).await?;
            review_post::when_due(store, config).await?;
        }
        let started = Instant::now();
        if needs_judging {
            judging::catch_up(store, config).await?;
        }
        if timers.comments.fires() {
            self.comment().await?;
        }
        if timers.review.fires() {
            let mut db = store.db().await?;
            reviews::prepare(&mut db, config).await?;
            pulls::list::prepare(&mut db, &config.targets).await?;
        }
        if timers.retention.fires() {
            retention::apply(store, config, false).await?;
        }
        Ok(started.elapsed())
    }

    async fn comment(&self) -> Result<()> {
        match &self.github {
            Some(github) => comments::update(&self.store, &self.config, github).await,
            None => Ok(()),
        }
    }
}

struct Timers {
    tickets: Timer,
    comments: Timer,
    review: Timer,
    retention: Timer,
}

struct Timer {
    interval: Duration,
    due_at: Instant,
}

impl Timer {
    /// It is due at once.
    fn new(interval: Duration) -> Self {
        Self { interval, due_at: Instant::now() }
    }

    /// Whether it is due. If so, its next interval begins.
    fn fires(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now >= self.due_at;
        if is_due {
            self.due_at = now + self.interval;
        }
        is_due
    }
}

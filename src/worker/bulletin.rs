//! Tells other workers, the status page and the log of a provider's limits and of its backfill.

use std::time::Duration;

use anyhow::Result;

use super::timer::Timer;
use crate::{
    app::operations::backfill,
    config::Config,
    providers::{Limits, Provider},
    store::{
        Db,
        ci::quotas,
        operations::{backfills, incidents},
    },
};

const FIRST_LOG_AFTER: Duration = Duration::from_secs(5);
const LOG_EVERY: Duration = Duration::from_secs(60);
/// A smaller backfill is over before anyone wonders about it.
const MIN_LOGGED_SIZE: i64 = 20;

/// Of one provider.
pub struct Bulletin {
    /// What the database has been told.
    shared: Limits,
    spent_when_noted: i64,
    log: Timer,
}

impl Default for Bulletin {
    fn default() -> Self {
        let log = Timer::starting_in(FIRST_LOG_AFTER, LOG_EVERY);
        Self { shared: Limits::default(), spent_when_noted: 0, log }
    }
}

impl Bulletin {
    pub async fn share_limits(&mut self, db: &mut Db, provider: &dyn Provider) -> Result<()> {
        let name = provider.name();
        let limits = provider.limits();
        if let Some(quota) = limits.quota
            && limits.quota != self.shared.quota
        {
            quotas::save(db, name, quota).await?;
        }
        if let Some(pause) = &limits.pause
            && limits.pause != self.shared.pause
        {
            tracing::info!("{}; waiting", pause.reason);
            quotas::pause(db, name, pause.until).await?;
            incidents::record(db, &name.to_string(), &pause.reason).await?;
        }
        if let Some(until) = limits.backfill_paused_until
            && limits.backfill_paused_until != self.shared.backfill_paused_until
        {
            quotas::pause_backfill(db, name, until).await?;
        }
        self.shared = limits;
        Ok(())
    }

    pub async fn note_backfill(
        &mut self,
        db: &mut Db,
        config: &Config,
        provider: &dyn Provider,
    ) -> Result<()> {
        let spent = provider.limits().spent;
        backfills::note(db, provider.name(), spent - self.spent_when_noted).await?;
        self.spent_when_noted = spent;
        if let Some(backfill) = backfill::of(db, config, provider.name()).await?
            && backfill.done + backfill.waiting >= MIN_LOGGED_SIZE
            && self.log.fires()
        {
            tracing::info!("backfill: {}", backfill.sentences());
        }
        Ok(())
    }
}

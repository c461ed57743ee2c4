//! How far the reading of older runs and pull requests has come.

use chrono::Utc;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::Result,
    config::Config,
    model::{ProviderName, ShowCount, Time},
    store::{Db, operations::backfills},
};

/// It counts pipelines and pull requests.
#[derive(Serialize, JsonSchema)]
pub struct BackfillStatus {
    pub done: i64,
    pub waiting: i64,
    /// Set while it waits for the quota.
    pub paused_until: Option<Time>,
    /// Null until its pace is known.
    pub expected_end: Option<Time>,
}

/// `None` while there is no backfill.
pub async fn of(
    db: &mut Db,
    config: &Config,
    provider: ProviderName,
) -> Result<Option<BackfillStatus>> {
    let Some(stored) = backfills::get(db, provider).await? else { return Ok(None) };
    // The pauses of a limit per minute are so short that the pace so far has them in it.
    let hourly_quota = stored.quota.filter(|_| provider == ProviderName::GitHub);
    let expected_end =
        stored.progress.expected_end(hourly_quota, config.github.reserve, Utc::now());
    Ok(Some(BackfillStatus {
        done: stored.progress.done,
        waiting: stored.progress.waiting,
        paused_until: stored.paused_until,
        expected_end: expected_end.map(|end| end.max(stored.paused_until.unwrap_or(end))),
    }))
}

impl BackfillStatus {
    pub fn sentences(&self) -> String {
        let minute = |time: Time| time.format("%F %R UTC");
        let mut sentences = vec![format!(
            "{} of {} older runs and pull requests have been read.",
            self.done.grouped(),
            (self.done + self.waiting).grouped(),
        )];
        if let Some(until) = self.paused_until {
            sentences.push(format!("The rest waits for the quota until {}.", minute(until)));
        }
        sentences.push(match self.expected_end {
            Some(end) => format!("The end is expected at about {}.", minute(end)),
            None => "It is too early to say when it will end.".to_owned(),
        });
        sentences.join(" ")
    }
}

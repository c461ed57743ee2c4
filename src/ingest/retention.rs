//! Applies the settings of retention.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::{
    config::Config,
    store::{Store, events, operations::retention},
};

/// Returns how many runs were dropped, or would be.
pub async fn apply(store: &Store, config: &Config, is_dry_run: bool) -> Result<usize> {
    let before = |days: Option<std::num::NonZeroU16>| {
        days.map(|days| Utc::now() - TimeDelta::days(days.get().into()))
    };
    let branches = before(config.retention.days);
    let Some(pulls) = before(config.retention.pull_days).max(branches) else { return Ok(0) };
    if is_dry_run {
        return Ok(retention::expired(&mut store.db().await?, Some(pulls), branches, true)
            .await?
            .len());
    }
    let mut total = 0;
    loop {
        let mut transaction = store.begin().await?;
        match retention::drop_some(&mut transaction, Some(pulls), branches).await? {
            0 => return Ok(total),
            dropped => {
                events::record_one(
                    &mut transaction,
                    "retention",
                    "runs",
                    "dropped",
                    &format!("{dropped} run(s)"),
                )
                .await?;
                total += dropped;
            }
        }
        transaction.commit().await?;
    }
}

//! Applies the settings of retention.

use std::num::NonZeroU16;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::{
    config::Config,
    model::ShowCount,
    store::{
        Store, events,
        operations::retention::{self, Cutoffs},
    },
};

/// Returns how many runs were dropped, or would be.
pub async fn apply(store: &Store, config: &Config, is_dry_run: bool) -> Result<usize> {
    let Some(cutoffs) = cutoffs(config) else { return Ok(0) };
    if is_dry_run {
        let mut db = store.db().await?;
        return Ok(retention::count_expired(&mut db, cutoffs).await?);
    }
    let mut total = 0;
    loop {
        let mut transaction = store.begin().await?;
        let Some(dropped) = retention::drop_some(&mut transaction, cutoffs).await? else {
            return Ok(total);
        };
        if dropped > 0 {
            let detail = dropped.counting("run");
            events::record_one(&mut transaction, "retention", "runs", "dropped", &detail).await?;
        }
        transaction.commit().await?;
        total += dropped;
    }
}

/// `None` if all is kept. The runs of pull requests never outlast those of branches.
fn cutoffs(config: &Config) -> Option<Cutoffs> {
    let ago = |days: NonZeroU16| Utc::now() - TimeDelta::days(days.get().into());
    let branches = config.retention.days.map(ago);
    let pulls = config.retention.pull_days.map(ago).max(branches)?;
    Some(Cutoffs { pulls, branches })
}

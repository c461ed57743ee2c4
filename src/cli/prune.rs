use anyhow::{Result, ensure};
use serde_json::json;

use super::{database::with_store, output::Output};
use crate::{config::Config, ingest::retention};

pub async fn run(dry_run: bool, config: &Config, output: Output) -> Result<()> {
    ensure!(
        config.retention.days.or(config.retention.pull_days).is_some(),
        "retention is off. Set `days` or `pull_days` under [retention]"
    );
    let runs =
        with_store(config, async |store| retention::apply(store, config, dry_run).await).await?;
    output.print(&json!({"runs": runs}), |_| {
        format!("{} {runs} run(s)", if dry_run { "Would drop" } else { "Dropped" })
    })
}

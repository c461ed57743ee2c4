//! `gfxtriage prune`.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{database::with_app, output::Output};
use crate::{app::operations::keeping, config::Config};

pub async fn run(dry_run: bool, config: &Arc<Config>, output: Output) -> Result<()> {
    ensure!(
        config.retention.days.or(config.retention.pull_days).is_some(),
        "retention is off. Set `days` or `pull_days` under [retention]"
    );
    let runs = with_app(config, async |app| Ok(keeping::prune(app, dry_run).await?)).await?;
    output.print(&json!({"runs": runs}), |_| {
        format!("{} {runs} run(s)", if dry_run { "Would drop" } else { "Dropped" })
    })
}

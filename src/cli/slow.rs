//! `gfxtriage slow`: what has become slower, and the jobs that are close to their time limit.

use std::sync::Arc;

use anyhow::Result;

use super::{
    arguments::Lanes,
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{
    app::results::slow::{self, SlowKind},
    config::Config,
};

pub async fn run(lanes: Lanes, config: &Arc<Config>, output: Output) -> Result<()> {
    let found = with_app(config, async |app| {
        check_project(&app.store, &lanes.project).await?;
        Ok(slow::list(app, &lanes.into_filter()).await?)
    })
    .await?;
    let if_empty = if found.has_times { slow::NOTHING_SLOW } else { slow::NO_TIMES };
    output.print(&found.items, |items| {
        let rows = items.iter().map(|slow| {
            [
                if slow.kind == SlowKind::Job { "job" } else { "test" }.to_owned(),
                slow.name.clone(),
                slow.os.with(&slow.target),
                format!("{} {}", slow.branch, slow.variant),
                slow.took(),
                slow.since.date_naive().to_string(),
            ]
        });
        output::table(["KIND", "NAME", "WHERE", "LANE", "TAKES", "SINCE"], rows, if_empty)
    })
}

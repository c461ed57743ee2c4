//! `gfxtriage jobs`: the open job failures of branches.

use std::sync::Arc;

use anyhow::Result;

use super::{
    arguments::Lanes,
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{app::ci::open_jobs, config::Config};

pub async fn run(lanes: Lanes, config: &Arc<Config>, output: Output) -> Result<()> {
    let found = with_app(config, async |app| {
        check_project(&app.store, &lanes.project).await?;
        Ok(open_jobs::list(app, &lanes.into_filter()).await?)
    })
    .await?;
    output.print(&found, |found| {
        let rows = found.iter().map(|open| {
            let job = &open.job;
            [
                open.state.to_string(),
                job.kind.map(|kind| kind.to_string()).unwrap_or_default(),
                job.component.clone(),
                job.os.with(&job.target),
                open.since.date_naive().to_string(),
                output::first_line(&open.title),
                open.tickets.join(" "),
            ]
        });
        let header = ["STATE", "KIND", "COMPONENT", "WHERE", "SINCE", "CAUSE", "TICKETS"];
        output::table(header, rows, "No open job failures.")
    })
}

//! `gfxtriage runs`: list runs, or take one back.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{
    arguments,
    database::with_app,
    output::{self, Output},
};
use crate::{
    app::{
        self, Window,
        filters::LaneFilter,
        results::runs::{self, RunSummary, RunsFilter},
    },
    config::{Config, local_user},
    model::{Os, RunId},
};

const ROWS_IN_A_TABLE: i64 = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List runs, newest first
    List {
        /// Only this project
        #[arg(long)]
        project: Option<String>,
        /// Only this target, with its chips or its family
        #[arg(long)]
        target: Option<String>,
        /// Only this branch
        #[arg(long)]
        branch: Option<String>,
        /// Only this component
        #[arg(long)]
        component: Option<String>,
        /// Only this OS: linux or windows
        #[arg(long, value_parser = arguments::os)]
        os: Option<Os>,
        /// At most this many [default: 50; with --json, all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Take back a run, such as a wrong import
    Delete {
        /// As `runs list` shows it
        id: i64,
    },
}

pub async fn run(command: Command, config: &Arc<Config>, output: Output) -> Result<()> {
    match command {
        Command::List { project, target, branch, component, os, limit } => {
            let lanes = LaneFilter { project, branch, target, component, os };
            list(&RunsFilter { lanes, repository: None }, limit, config, output).await
        }
        Command::Delete { id } => delete(RunId(id), config, output).await,
    }
}

async fn list(
    filter: &RunsFilter,
    limit: Option<u32>,
    config: &Arc<Config>,
    output: Output,
) -> Result<()> {
    let window = match limit {
        Some(limit) => Window { offset: 0, limit: limit.into() },
        None if output.json => Window::ALL,
        None => Window { offset: 0, limit: ROWS_IN_A_TABLE },
    };
    let found = with_app(config, async |app| Ok(runs::list(app, filter, window).await?)).await?;
    output.print(&found, |runs| table(runs))
}

async fn delete(id: RunId, config: &Arc<Config>, output: Output) -> Result<()> {
    let deleted = with_app(config, async |app| match runs::delete(app, &local_user(), id).await {
        Err(app::Error::NotFound(_)) => {
            bail!("there is no run {id}; `gfxtriage runs list` shows the ids")
        }
        other => Ok(other?),
    })
    .await?;
    output.print(&deleted, |run| format!("Deleted run {id}: {}", run.place()))
}

fn table(runs: &[RunSummary]) -> String {
    let rows = runs.iter().map(|run| {
        [
            run.id.to_string(),
            run.ran_at.format("%F %R").to_string(),
            run.project.clone(),
            run.line_of_history(),
            run.target.to_string(),
            run.variant.clone(),
            run.counts.passed.to_string(),
            run.counts.failed.to_string(),
            if run.complete { "yes" } else { "no" }.to_owned(),
        ]
    });
    output::table(
        ["ID", "TIME", "PROJECT", "BRANCH", "TARGET", "VARIANT", "PASSED", "FAILED", "COMPLETE"],
        rows,
        "No runs.",
    )
}

//! `gfxtriage diff`: what changed in the latest runs on a target.

use std::sync::Arc;

use anyhow::Result;

use super::{
    arguments,
    database::{check_project, with_app},
    output::Output,
};
use crate::{
    app::results::latest_changes::{self, Changes, ComparedRuns, LaneChoice},
    config::Config,
};

/// The table shows this many tests of a kind; JSON has all.
const SHOWN_PER_CHANGE: usize = 25;

#[derive(clap::Args)]
pub struct Args {
    /// The test suite, such as pytorch or jax
    #[arg(long)]
    project: String,
    /// The chip or family that the runs are of
    #[arg(long)]
    target: String,
    /// The branch [default: the repository's default branch, or the only one]
    #[arg(long)]
    branch: Option<String>,
    /// Only this variant [default: all, each against its own earlier run]
    #[arg(long)]
    variant: Option<String>,
}

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let target = arguments::target(config, &args.target)?;
    let choice = LaneChoice {
        project: &args.project,
        target: &target,
        branch: args.branch.as_deref(),
        variant: args.variant.as_deref(),
    };
    let changes = with_app(config, async |app| {
        check_project(&app.store, &args.project).await?;
        Ok(latest_changes::of(app, &choice).await?)
    })
    .await?;
    output.print(&changes, describe)
}

fn describe(changes: &Changes) -> String {
    let mut lines = Vec::new();
    for ComparedRuns { branch, variant, before, after } in &changes.runs {
        let lane = format!("{branch} {variant}");
        lines.push(match before {
            Some(before) => format!("{}: run {after} against run {before}", lane.trim()),
            None => format!(
                "{}: run {after} is the first, so there is nothing to compare it with",
                lane.trim()
            ),
        });
    }
    for (change, tests) in &changes.tests {
        lines.push(format!("\n{} {}", tests.len(), change.label()));
        lines.extend(tests.iter().take(SHOWN_PER_CHANGE).map(|test| format!("  {test}")));
        if tests.len() > SHOWN_PER_CHANGE {
            lines.push(format!("  and {} more (--json lists all)", tests.len() - SHOWN_PER_CHANGE));
        }
    }
    lines.join("\n")
}

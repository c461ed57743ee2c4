use anyhow::{Context, Result};

use super::{
    arguments,
    database::with_store,
    output::{self, Output},
};
use crate::{
    config::Config,
    ingest::judging,
    model::RunId,
    store::{
        Window, events,
        results::runs::{self, RunFilter, RunSummary},
    },
};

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

pub async fn run(command: Command, config: &Config, output: Output) -> Result<()> {
    match command {
        Command::List { project, target, branch, limit } => {
            let targets = arguments::targets(config, target.as_deref())?;
            let filter = RunFilter {
                id: None,
                after: None,
                project: project.as_deref(),
                branch: branch.as_deref(),
                targets: targets.as_deref(),
            };
            let limit = limit.or((!output.json).then_some(50));
            let window =
                limit.map_or(Window::ALL, |limit| Window { offset: 0, limit: limit.into() });
            let found = with_store(config, async |store| {
                Ok(runs::list(&mut store.db().await?, &filter, window).await?)
            });
            output.print(&found.await?, |runs| table(runs))
        }
        Command::Delete { id } => {
            let deleted = with_store(config, async |store| {
                let mut transaction = store.begin().await?;
                let run = runs::get(&mut transaction, RunId(id)).await?;
                let run = run.with_context(|| {
                    format!("there is no run {id}; `gfxtriage runs list` shows the ids")
                })?;
                runs::delete(&mut transaction, &run).await?;
                events::record_one(
                    &mut transaction,
                    &crate::config::local_user(),
                    &format!("run {id}"),
                    "deleted",
                    &format!("{} {} on {}", run.project, run.line_of_history(), run.target),
                )
                .await?;
                transaction.commit().await?;
                judging::catch_up(store, config).await?;
                Ok(run)
            });
            output.print(&deleted.await?, |run| {
                format!(
                    "Deleted run {id}: {} {} on {}",
                    run.project,
                    run.line_of_history(),
                    run.target
                )
            })
        }
    }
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

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{
    database::{check_project, with_store},
    output::{self, Output},
};
use crate::{app::reviews::annotation_table, config::Config, store::reviews::annotations};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a table of annotations, all of it or nothing, and show what it changes
    Import {
        /// With the columns test_file, test_class, test_name, and any of skip_reason, assignee and comments
        file: PathBuf,
        /// The test suite, such as pytorch or jax
        #[arg(long)]
        project: String,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the annotations as TSV
    Export {
        /// The test suite, such as pytorch or jax
        #[arg(long)]
        project: String,
    },
}

pub async fn run(command: Command, config: &Config, output: Output) -> Result<()> {
    with_store(config, async |store| match command {
        Command::Export { project } => {
            check_project(store, &project).await?;
            let all = annotations::of_project(&mut store.db().await?, &project).await?;
            if output.json {
                output.print(&all, |_| String::new())
            } else {
                output::print_file(&annotation_table::write(&all)?)
            }
        }
        Command::Import { file, project, dry_run } => {
            check_project(store, &project).await?;
            let entries = std::fs::read(&file)
                .map_err(|error| error.to_string())
                .and_then(|bytes| annotation_table::read(&bytes));
            let entries = entries
                .map_err(anyhow::Error::msg)
                .with_context(|| format!("cannot import {}", file.display()))?;
            let mut transaction = store.begin().await?;
            let changes = annotation_table::apply(
                &mut transaction,
                &crate::config::local_user(),
                &project,
                entries,
            )
            .await?;
            if !dry_run {
                transaction.commit().await?;
            }
            output.print(&changes, |changes| {
                let rows = changes.iter().map(|change| {
                    [change.test.to_string(), change.before.to_string(), change.after.to_string()]
                });
                let end = if dry_run {
                    "\nNothing was changed; leave out --dry-run to do it."
                } else {
                    ""
                };
                output::table(["TEST", "BEFORE", "AFTER"], rows, "It changes nothing.") + end
            })
        }
    })
    .await
}

//! `gfxtriage annotations`: the annotation table, in and out.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{
    app::{
        App,
        reviews::parity::{
            annotations::{self, Amendment, Mode},
            project::KnownProject,
        },
    },
    config::{Config, local_user},
    model::text::few,
};

const TESTS_NAMED: usize = 5;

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

pub async fn run(command: Command, config: &Arc<Config>, output: Output) -> Result<()> {
    with_app(config, async |app| match command {
        Command::Export { project } => export(app, &project, output).await,
        Command::Import { file, project, dry_run } => {
            let mode = if dry_run { Mode::Preview } else { Mode::Store };
            import(app, &file, &project, mode, output).await
        }
    })
    .await
}

async fn export(app: &App, project: &str, output: Output) -> Result<()> {
    check_project(&app.store, project).await?;
    let all = annotations::of_project(app, project).await?;
    if output.json {
        output.print(&all, |_| String::new())
    } else {
        output::print_file(&annotations::write_table(&all)?)
    }
}

async fn import(app: &App, file: &Path, project: &str, mode: Mode, output: Output) -> Result<()> {
    check_project(&app.store, project).await?;
    let project = KnownProject::find(app, Some(project)).await?;
    let imported = async {
        let table = std::fs::read(file)?;
        anyhow::Ok(annotations::import(app, &local_user(), &project, &table, mode).await?)
    };
    let changes = imported.await.with_context(|| format!("cannot import {}", file.display()))?;
    let unknown = changes.iter().filter(|change| !change.is_known);
    let unknown =
        Vec::from_iter(unknown.map(|change| output::plain(&change.test.to_string()).to_string()));
    if !unknown.is_empty() {
        tracing::warn!("no result has named {}; check the spelling", few(&unknown, TESTS_NAMED));
    }
    output.print(&changes, |changes| describe(changes, mode))
}

fn describe(changes: &[Amendment], mode: Mode) -> String {
    let rows = changes.iter().map(|Amendment { test, before, after, .. }| {
        [test.to_string(), before.to_string(), after.to_string()]
    });
    let table = output::table(["TEST", "BEFORE", "AFTER"], rows, "It changes nothing.");
    match mode {
        Mode::Store => table,
        Mode::Preview => table + "\nNothing was changed; leave out --dry-run to do it.",
    }
}

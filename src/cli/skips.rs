//! `gfxtriage skips`: store skips, and list the stored ones.

use std::sync::Arc;

use anyhow::Result;

use super::{
    database::{check_project, with_app},
    output::{self, Output},
    skips_scan::{self, Place},
};
use crate::{
    app::skips::{
        import::{self, Imported, SkipImport},
        ledger::{self, LedgerFilter, Skip},
    },
    config::{Config, check_name, local_user},
    model::{Finding, text::one_line},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the skips in a file, checkout or bare repository; needs no database
    Scan(skips_scan::Args),
    /// Store the skips of a file, checkout or bare repository, in place of its earlier ones
    Import(ImportArgs),
    /// List a project's stored skips, with the tests that they cover
    List {
        /// The test suite, such as pytorch or jax
        #[arg(long)]
        project: String,
        /// Only those that bear on this branch
        #[arg(long)]
        branch: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct ImportArgs {
    #[command(flatten)]
    place: Place,
    /// The test suite, such as pytorch or jax
    #[arg(long, value_parser = check_name)]
    project: String,
    /// The branch whose tests it skips [default: all]
    #[arg(long, value_parser = check_name)]
    branch: Option<String>,
    /// What its paths have in front of those in reports, such as jax/ [default: inferred]
    #[arg(long)]
    prefix: Option<String>,
}

pub async fn run(command: Command, config: &Arc<Config>, output: Output) -> Result<()> {
    match command {
        Command::Scan(args) => skips_scan::run(&args, config, output),
        Command::Import(args) => import(args, config, output).await,
        Command::List { project, branch } => list(&project, branch, config, output).await,
    }
}

async fn import(args: ImportArgs, config: &Arc<Config>, output: Output) -> Result<()> {
    let local = args.place.scan(config)?;
    let command = SkipImport {
        project: &args.project,
        branch: args.branch.as_deref(),
        prefix: args.prefix.as_deref(),
    };
    let actor = local_user();
    let imported =
        with_app(config, async |app| Ok(import::store(app, &actor, local, &command).await?))
            .await?;
    output.print(&imported, |imported| describe(imported, &args.project))
}

fn describe(Imported { skips, lists, added, removed }: &Imported, project: &str) -> String {
    const NAMED: usize = 10;
    let mut text = format!(
        "Stored {skips} skip(s) from {lists} list(s) in project {project}: {} added, {} removed",
        added.len(),
        removed.len()
    );
    for (sign, patterns) in [('+', added), ('-', removed)] {
        text.extend(
            patterns.iter().take(NAMED).map(|pattern| format!("\n  {sign} {}", one_line(pattern))),
        );
        if patterns.len() > NAMED {
            text += &format!("\n  {sign} and {} more", patterns.len() - NAMED);
        }
    }
    text
}

async fn list(
    project: &str,
    branch: Option<String>,
    config: &Arc<Config>,
    output: Output,
) -> Result<()> {
    let filter = LedgerFilter { project: Some(project.into()), branch, ..LedgerFilter::default() };
    let skips = with_app(config, async |app| {
        check_project(&app.store, project).await?;
        Ok(ledger::all(app, &filter).await?)
    })
    .await?;
    output.print(&skips, |skips| table(skips))
}

fn table(skips: &[Skip]) -> String {
    let rows = skips.iter().map(|skip| {
        [
            skip.place(),
            skip.branch.as_deref().unwrap_or("all").to_owned(),
            skip.pattern.clone(),
            skip.tests.to_string(),
            skip.failing.to_string(),
            skip.tickets.join(" "),
            Finding::names(&skip.findings),
        ]
    });
    output::table(
        ["PLACE", "BRANCH", "PATTERN", "TESTS", "FAILING", "TICKETS", "FINDINGS"],
        rows,
        "No skips.",
    )
}

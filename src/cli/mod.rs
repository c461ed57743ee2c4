//! The command line: a file per subcommand.

mod annotations;
mod arguments;
mod backup;
mod database;
mod demo;
mod diff;
mod doctor;
mod examples;
mod failures;
mod import;
mod inspect;
mod inspect_log;
mod jobs;
mod output;
mod parity;
mod pipeline;
mod pr;
mod progress;
mod prune;
mod review;
mod rules;
mod runs;
mod serve;
mod skips;
mod skips_scan;
mod slow;
mod sync;
mod tokens;

use std::{io::IsTerminal, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use self::output::Output;
use crate::{config::Config, postgres};

/// Test triage for ROCm CI: failures, skips, tickets and branches, joined per gfx target.
#[derive(Parser)]
#[command(name = "gfxtriage", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The settings file [default: gfxtriage.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE", env = "GFXTRIAGE_CONFIG")]
    config: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole product on made-up data, offline
    Demo(demo::Args),
    /// Serve the pages, and keep pulling from GitHub
    Serve(serve::Args),
    /// Keep pulling from GitHub, without the pages
    Worker(serve::WorkerArgs),
    /// Pull from GitHub once, then exit
    Sync(sync::Args),
    /// Store report files, folders or archives as one run
    Import(import::Args),
    /// List the tests that failed when they last ran
    Failures(failures::Args),
    /// List the jobs that failed when they last ran, with no named test to explain it
    Jobs(arguments::Lanes),
    /// List the tests and jobs that have become slower, and the jobs close to their time limit
    Slow(arguments::Lanes),
    /// Show a pipeline as a grid of components against targets
    Pipeline(pipeline::Args),
    /// Compare the latest run with the one before
    Diff(diff::Args),
    /// Show a pull request: its state, its ports, and a verdict for each failure
    Pr(pr::Args),
    /// Show a target's parity with CUDA, by AMD's formula
    Parity(parity::Args),
    /// Print the weekly review
    Review(review::Args),
    /// Import or export the reasons, assignees and comments of parity
    #[command(subcommand)]
    Annotations(annotations::Command),
    /// Find or delete stored runs
    #[command(subcommand)]
    Runs(runs::Command),
    /// Scan, store or list skips
    #[command(subcommand)]
    Skips(skips::Command),
    /// Show how a report, a log or a text is read; needs no database
    #[command(subcommand)]
    Inspect(inspect::Command),
    /// Apply changed rules to stored jobs, or print a preset
    #[command(subcommand)]
    Rules(rules::Command),
    /// Make, list or revoke API tokens
    #[command(subcommand)]
    Tokens(tokens::Command),
    /// Write the whole database to one file, while it is in use
    Backup {
        /// The zip file to write
        file: PathBuf,
    },
    /// Fill an empty database from a backup
    Restore {
        /// What `gfxtriage backup` wrote
        file: PathBuf,
    },
    /// Drop the runs that are older than the settings of retention allow
    Prune {
        /// Only count them
        #[arg(long)]
        dry_run: bool,
    },
    /// Check the settings, database, git and credentials, and say how to mend each
    Doctor(arguments::Sources),
    /// Print the script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = postgres::WATCHDOG_COMMAND, hide = true)]
    Watchdog { folder: PathBuf },
}

fn command() -> clap::Command {
    examples::add_to(Cli::command())
}

/// Runs the `gfxtriage` command with the process's own arguments.
pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    let filter = EnvFilter::try_from_env("GFXTRIAGE_LOG")
        .unwrap_or_else(|_| EnvFilter::new("error,gfxtriage=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    let logs = logs.with_target(false).with_ansi(std::io::stderr().is_terminal());
    let logs_as_json =
        crate::config::variable("GFXTRIAGE_LOG_FORMAT").is_some_and(|format| format == "json");
    match cli.command {
        _ if logs_as_json => logs.json().flatten_event(true).init(),
        Command::Serve(_) | Command::Worker(_) => logs.init(),
        _ => logs.without_time().init(),
    }
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) if logs_as_json => {
            tracing::error!("{}", output::causes_of(&error));
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {}", output::plain(&output::causes_of(&error)));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    if let Command::Watchdog { folder } = &cli.command {
        return postgres::watch(folder);
    }
    let config = || Config::load(cli.config.as_deref());
    let shared = || config().map(Arc::new);
    let output = Output { json: cli.json };
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        match cli.command {
            Command::Demo(args) => demo::run(args, config()?).await,
            Command::Serve(args) => serve::run(args, config()?).await,
            Command::Worker(args) => serve::work(args, config()?).await,
            Command::Sync(args) => sync::run(args, config()?, output).await,
            Command::Import(args) => import::run(args, &shared()?, output).await,
            Command::Failures(args) => failures::run(args, &shared()?, output).await,
            Command::Jobs(lanes) => jobs::run(lanes, &shared()?, output).await,
            Command::Slow(lanes) => slow::run(lanes, &shared()?, output).await,
            Command::Pipeline(args) => pipeline::run(args, &shared()?, output).await,
            Command::Diff(args) => diff::run(args, &shared()?, output).await,
            Command::Pr(args) => pr::run(args, config()?, output).await,
            Command::Parity(args) => parity::run(args, &shared()?, output).await,
            Command::Review(args) => review::run(args, &shared()?, output).await,
            Command::Annotations(command) => annotations::run(command, &shared()?, output).await,
            Command::Runs(command) => runs::run(command, &shared()?, output).await,
            Command::Skips(command) => skips::run(command, &shared()?, output).await,
            Command::Inspect(command) => inspect::run(command, &config()?, output),
            Command::Rules(command) => rules::run(command, config()?, output).await,
            Command::Tokens(command) => tokens::run(command, &shared()?, output).await,
            Command::Backup { file } => backup::write(&file, &shared()?, output).await,
            Command::Restore { file } => backup::restore(&file, &shared()?, output).await,
            Command::Prune { dry_run } => prune::run(dry_run, &shared()?, output).await,
            Command::Doctor(sources) => doctor::run(sources, cli.config.as_deref(), output).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command(), "gfxtriage", &mut script);
                output::print_file(&script)
            }
            Command::Watchdog { .. } => Ok(()),
        }
    });
    // A git clone may still be running, and the next start takes it up again.
    runtime.shutdown_background();
    result
}

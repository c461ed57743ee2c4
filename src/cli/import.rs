//! `gfxtriage import`.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use serde_json::Value;
use url::Url;

use super::{
    arguments,
    database::with_app,
    output::{self, Output},
    progress,
};
use crate::{
    app::{
        App,
        operations::uploads::{self, Destination, Import, Imported, RunOptions},
    },
    clients::upload,
    config::{Config, check_name, local_user},
    model::{Counts, RepoName, Time},
    recognize::facts,
};

#[derive(clap::Args)]
pub struct Args {
    /// Report files, folders, or zip and tar.gz archives
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The test suite, such as pytorch or jax
    #[arg(long, value_parser = check_name)]
    project: String,
    /// A chip, family or product (gfx942, gfx110X, mi300), cuda or unknown
    #[arg(long)]
    target: String,
    /// The branch that was tested
    #[arg(long, default_value = "main", value_parser = check_name)]
    branch: String,
    /// Tells apart jobs that run the same tests side by side, such as py3.12
    #[arg(long, value_parser = check_name)]
    variant: Option<String>,
    /// The commit that was tested
    #[arg(long, value_name = "SHA", value_parser = check_name)]
    commit: Option<String>,
    /// When the tests ran [default: the earliest time in the reports]
    #[arg(long, value_name = "TIME", value_parser = crate::recognize::time::parse)]
    at: Option<Time>,
    /// Joins imports with the same key and commit into one run, such as the shards of a CI run
    #[arg(long, value_name = "KEY", value_parser = check_name)]
    run: Option<String>,
    /// Tells the shards of a run apart; a later import of the same job is its retry
    #[arg(long, value_name = "NAME", value_parser = check_name)]
    job: Option<String>,
    /// What the tests ran with, such as driver=6.16.13,rocm=7.1; repeats
    #[arg(long = "env", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = facts::parse_pair)]
    facts: Vec<(String, String)>,
    /// The repository that was tested, to join the history that sync keeps of it
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
    /// Send them to this gfxtriage, with the token in GFXTRIAGE_TOKEN, rather than to the database
    #[arg(long, value_name = "URL", value_parser = crate::config::web_address)]
    server: Option<Url>,
}

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let stored = match &args.server {
        Some(server) => send(&args, server).await?,
        None => serde_json::to_value(store(args, config).await?)?,
    };
    for name in stored["cut_off"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        tracing::warn!(
            "{} is cut off; what it holds is kept, and the run is marked incomplete",
            output::plain(name)
        );
    }
    for warning in stored["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        tracing::warn!("{}", output::plain(warning));
    }
    let counts: Counts = serde_json::from_value(stored["counts"].clone())?;
    let at: Time = serde_json::from_value(stored["at"].clone())?;
    output.print(&stored, |run| {
        let news = if run["is_new"] == true { "stored" } else { "already had these reports" };
        let [project, branch, target] =
            ["project", "branch", "target"].map(|name| run[name].as_str().unwrap_or_default());
        format!(
            "Run {} {news}: {project} {branch} on {target} at {}\n{counts}",
            run["id"],
            at.format("%F %R UTC")
        )
    })
}

/// Gives the server's answer as it is, since a newer one may have more fields.
async fn send(args: &Args, server: &Url) -> Result<Value> {
    let facts = Vec::from_iter(args.facts.iter().map(|(name, value)| format!("{name}={value}")));
    let options = [
        ("env", (!facts.is_empty()).then(|| facts.join(","))),
        ("project", Some(args.project.clone())),
        ("target", Some(args.target.clone())),
        ("branch", Some(args.branch.clone())),
        ("variant", args.variant.clone()),
        ("commit", args.commit.clone()),
        ("at", args.at.map(|at| at.to_rfc3339())),
        ("run", args.run.clone()),
        ("job", args.job.clone()),
        ("repo", args.repo.as_ref().map(RepoName::to_string)),
    ];
    let query: Vec<_> =
        options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let token = crate::config::variable("GFXTRIAGE_TOKEN");
    upload::send(server, token.as_deref(), &query, &args.paths).await
}

async fn store(args: Args, config: &Arc<Config>) -> Result<Imported> {
    let target = arguments::target(config, &args.target)?;
    let bar = progress::bytes("Reading");
    if !bar.is_hidden() {
        bar.set_length(size_of_all(&args.paths));
    }
    let run = RunOptions {
        commit: args.commit,
        at: args.at,
        key: args.run,
        job: args.job,
        facts: args.facts,
    };
    let import = Import::read(&args.paths, run, &config.runners, &|bytes| bar.inc(bytes));
    bar.set_message("Storing");
    let place = Destination {
        project: args.project,
        repo: args.repo,
        branch: args.branch,
        target,
        variant: args.variant.unwrap_or_default(),
    };
    let import = match import {
        Err(error) if args.paths.iter().all(|path| path.exists()) => {
            let why = format!("Nothing was stored: {error:#}.");
            let noting = async |app: &App| {
                Ok(uploads::note_refusal(app, &local_user(), &place, &why).await?)
            };
            // What is wrong with the files matters more than a database that is down as well.
            with_app(config, noting).await.ok();
            return Err(error);
        }
        other => other?,
    };
    with_app(config, async |app| Ok(uploads::save(app, &local_user(), import, &place).await?)).await
}

fn size_of_all(paths: &[PathBuf]) -> u64 {
    let entries = paths.iter().flat_map(walkdir::WalkDir::new).flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|file| file.is_file())
        .map(|file| file.len())
        .sum()
}

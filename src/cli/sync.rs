//! `sync`: one pass over all sources.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{
    arguments::{NO_SOURCE, Sources},
    database::with_store,
    output::{self, Output},
    progress,
    serve::stop_signal,
};
use crate::{
    clients::CiClients,
    config::Config,
    model::Time,
    store::{
        Window,
        operations::{
            status::{self, Problem, SourceStatus},
            tasks,
        },
    },
    worker::{Upkeep, Worker},
};

#[derive(clap::Args)]
pub struct Args {
    /// How far back to go [default: the setting `github.lookback_days`, or 14 days]
    #[arg(long, value_name = "DATE", value_parser = crate::recognize::time::parse)]
    since: Option<Time>,
    /// Also try the tasks that were set aside because their process kept dying
    #[arg(long)]
    retry_set_aside: bool,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Serialize)]
struct Synced {
    sources: Vec<SourceStatus>,
    /// What could not be read in this pass.
    problems: Vec<Problem>,
}

pub async fn run(args: Args, mut config: Config, output: Output) -> Result<()> {
    args.sources.add_to(&mut config)?;
    ensure!(config.has_something_to_pull(), NO_SOURCE);
    let config = Arc::new(config);
    let clients = CiClients::new(&config)?;
    let synced = with_store(&config, async |store| {
        let mut db = store.db().await?;
        let started = status::now(&mut db).await?;
        if args.retry_set_aside {
            tasks::pardon(&mut db).await?;
        }
        drop(db);
        match clients {
            Some(clients) => {
                let worker = Worker::new(store.clone(), Arc::clone(&config), clients);
                tokio::select! {
                    result = worker.sync(args.since, progress::follow_sync()) => result?,
                    () = stop_signal()? => {
                        worker.release_tasks().await?;
                        bail!("the sync was stopped. The next one goes on from here");
                    }
                }
            }
            None => {
                let upkeep =
                    Upkeep { store: store.clone(), config: Arc::clone(&config), github: None };
                upkeep.once().await?;
            }
        }
        let mut db = store.db().await?;
        let mut sources = status::sources(&mut db).await?;
        sources.retain(|source| source.polled_at >= Some(started));
        let problems = status::problems(&mut db, started, Window::ALL).await?;
        Ok(Synced { sources, problems })
    });
    let synced = synced.await?;
    for Problem { subject, problem, .. } in &synced.problems {
        tracing::warn!("could not read {}", output::plain(&format!("{subject}: {problem}")));
    }
    output.print(&synced, describe)
}

fn describe(synced: &Synced) -> String {
    let rows = synced.sources.iter().map(|source| {
        let newest = match source.newest_run {
            Some(at) => at.format("%F %R").to_string(),
            None => "no reports found".to_owned(),
        };
        [
            source.name.clone(),
            source.runs.to_string(),
            newest,
            source.pulls.to_string(),
            source.skips.to_string(),
        ]
    });
    let headings = ["REPOSITORY", "RUNS", "NEWEST RUN", "PULL REQUESTS", "SKIPS"];
    output::table(headings, rows, "Nothing was synced.")
}

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use super::{
    arguments::{NO_SOURCE, Sources},
    database::with_store,
};
use crate::{
    clients::github::GitHub,
    config::Config,
    web::{self, App},
    worker::Worker,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Only serve; another process pulls
    #[arg(long)]
    no_worker: bool,
    #[command(flatten)]
    sources: Sources,
}

pub async fn run(args: Args, mut config: Config) -> Result<()> {
    args.sources.add_to(&mut config)?;
    let config = Arc::new(config);
    let github = (!args.no_worker && !config.sources.is_empty())
        .then(|| GitHub::new(&config))
        .transpose()?;
    let listener = listen(args.listen.as_deref().unwrap_or(&config.listen)).await?;
    with_store(&config, async |store| {
        let worker = github.map(|github| Worker::new(store.clone(), Arc::clone(&config), github));
        until_stopped(serve(
            listener,
            App { store: store.clone(), config: Arc::clone(&config), is_demo: false },
            worker,
        ))
        .await
    })
    .await
}

pub async fn work(sources: Sources, mut config: Config) -> Result<()> {
    sources.add_to(&mut config)?;
    ensure!(!config.sources.is_empty(), NO_SOURCE);
    let config = Arc::new(config);
    let github = GitHub::new(&config)?;
    with_store(&config, async |store| {
        until_stopped(Worker::new(store.clone(), Arc::clone(&config), github).run()).await
    })
    .await
}

pub async fn listen(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| {
        format!("cannot listen on {address} (give another HOST:PORT with --listen)")
    })
}

pub async fn serve(listener: TcpListener, app: App, worker: Option<Worker>) -> Result<()> {
    tracing::info!("ready: open http://{}/", listener.local_addr()?);
    let pages = async { Ok(axum::serve(listener, web::router(app)).await?) };
    match worker {
        Some(worker) => tokio::try_join!(pages, worker.run()).map(drop),
        None => pages.await,
    }
}

/// Runs the work until it ends, or until Ctrl-C or SIGTERM.
pub async fn until_stopped(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        result = work => result,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

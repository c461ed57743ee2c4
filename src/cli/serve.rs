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
    store::Store,
    web::{self, App},
    worker::{Upkeep, Worker},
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
    let listener = listen(args.listen.as_deref().unwrap_or(&config.listen)).await?;
    config.listen = listener.local_addr()?.to_string();
    let config = Arc::new(config);
    let github = if args.no_worker { None } else { github_for(&config)? };
    with_store(&config, async |store| {
        let app = App { store: store.clone(), config: Arc::clone(&config), is_demo: false };
        let work = async {
            if args.no_worker { Ok(()) } else { keep_working(store, &config, github).await }
        };
        until_stopped(serve(listener, app, work)).await
    })
    .await
}

pub async fn work(sources: Sources, mut config: Config) -> Result<()> {
    sources.add_to(&mut config)?;
    ensure!(config.has_something_to_pull(), NO_SOURCE);
    let config = Arc::new(config);
    let github = github_for(&config)?;
    with_store(&config, async |store| until_stopped(keep_working(store, &config, github)).await)
        .await
}

/// With no source, GitHub is not contacted.
pub fn github_for(config: &Config) -> Result<Option<GitHub>> {
    (!config.sources.is_empty()).then(|| GitHub::new(config)).transpose()
}

pub async fn keep_working(
    store: &Store,
    config: &Arc<Config>,
    github: Option<GitHub>,
) -> Result<()> {
    match github.map(|github| Worker::new(store.clone(), Arc::clone(config), github)) {
        Some(worker) => tokio::try_join!(worker.upkeep().run(), worker.run()).map(drop),
        None => {
            Upkeep { store: store.clone(), config: Arc::clone(config), github: None }.run().await
        }
    }
}

pub async fn listen(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| {
        format!("cannot listen on {address} (give another HOST:PORT with --listen)")
    })
}

pub async fn serve(
    listener: TcpListener,
    app: App,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    tracing::info!("ready: open http://{}/", listener.local_addr()?);
    let pages = async { Ok(axum::serve(listener, web::router(app)).await?) };
    tokio::try_join!(pages, work).map(drop)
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

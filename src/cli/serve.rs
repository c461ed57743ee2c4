use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use super::{
    arguments::{NO_SOURCE, Sources},
    database::with_store,
};
use crate::{
    app::App,
    clients::github::GitHub,
    config::Config,
    store::Store,
    web,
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

#[derive(clap::Args)]
pub struct WorkerArgs {
    /// An address on which to answer /healthz and /readyz
    #[arg(long, value_name = "ADDR")]
    health_listen: Option<String>,
    #[command(flatten)]
    sources: Sources,
}

/// How long requests that have begun may take after a stop.
const GRACE: Duration = Duration::from_secs(8);

pub async fn run(args: Args, mut config: Config) -> Result<()> {
    args.sources.add_to(&mut config)?;
    let listener = listen_for_pages(args.listen.as_deref(), &config).await?;
    config.listen = listener.local_addr()?.to_string();
    let config = Arc::new(config);
    let github = if args.no_worker { None } else { github_for(&config)? };
    with_store(&config, async |store| {
        let app = App::new(store.impatient(), Arc::clone(&config));
        let work = async {
            if args.no_worker {
                std::future::pending().await
            } else {
                keep_working(store, &config, github).await
            }
        };
        serve(listener, app, work).await
    })
    .await
}

pub async fn work(args: WorkerArgs, mut config: Config) -> Result<()> {
    args.sources.add_to(&mut config)?;
    if !config.has_something_to_pull() {
        tracing::warn!("{NO_SOURCE}");
    }
    let config = Arc::new(config);
    let github = github_for(&config)?;
    with_store(&config, async |store| {
        let health = async {
            let Some(address) = &args.health_listen else { return Ok(()) };
            let listener = listen(address).await?;
            tracing::info!("ready: open http://{}/", listener.local_addr()?);
            let app = App::new(store.impatient(), Arc::clone(&config));
            Ok(axum::serve(listener, web::health::routes().with_state(app)).await?)
        };
        until_stopped(async {
            tokio::try_join!(health, keep_working(store, &config, github)).map(drop)
        })
        .await
    })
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

pub async fn listen_for_pages(address: Option<&str>, config: &Config) -> Result<TcpListener> {
    let listener = listen(address.unwrap_or(&config.listen)).await?;
    config.access.check(listener.local_addr()?, config.public_url.is_some())?;
    Ok(listener)
}

async fn listen(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| {
        format!("cannot listen on {address} (give another HOST:PORT with --listen)")
    })
}

pub async fn serve(
    listener: TcpListener,
    app: App,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (for_pages, for_work) = (stop_signal()?, stop_signal()?);
    tracing::info!("ready: open http://{}/", listener.local_addr()?);
    let service = web::router(app).into_make_service_with_connect_info::<std::net::SocketAddr>();
    // A task that is dropped is rolled back, and is free for another worker at once.
    let work = async {
        tokio::select! { result = work => result?, () = for_work => {} }
        tokio::time::sleep(GRACE).await;
        Ok(())
    };
    tokio::select! {
        result = axum::serve(listener, service).with_graceful_shutdown(for_pages) => Ok(result?),
        result = work => result,
    }
}

/// Ends at Ctrl-C or SIGTERM.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

pub async fn until_stopped(work: impl Future<Output = Result<()>>) -> Result<()> {
    let stopped = stop_signal()?;
    tokio::select! { result = work => result, () = stopped => Ok(()) }
}

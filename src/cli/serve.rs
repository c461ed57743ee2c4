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
    clients::CiClients,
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
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn run(args: Args, mut config: Config) -> Result<()> {
    args.sources.add_to(&mut config)?;
    let listener = listen_for_pages(args.listen.as_deref(), &config).await?;
    config.listen = listener.local_addr()?.to_string();
    let config = Arc::new(config);
    let clients = if args.no_worker { None } else { CiClients::new(&config)? };
    with_store(&config, async |store| {
        let app = App::new(store.impatient(), Arc::clone(&config));
        let work = async {
            if args.no_worker {
                until_stopped(std::future::pending()).await
            } else {
                Box::pin(keep_working(store, &config, clients)).await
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
    let clients = CiClients::new(&config)?;
    with_store(&config, async |store| {
        let health = async {
            let Some(address) = &args.health_listen else { return std::future::pending().await };
            let listener = listen(address).await?;
            tracing::info!("ready: open http://{}/", listener.local_addr()?);
            let app = App::new(store.impatient(), Arc::clone(&config));
            let routes = web::health::routes().with_state(app);
            web::server::serve(listener, routes, std::future::pending()).await;
            Ok(())
        };
        tokio::select! {
            result = health => result,
            result = keep_working(store, &config, clients) => result,
        }
    })
    .await
}

/// Until Ctrl-C or SIGTERM.
pub async fn keep_working(
    store: &Store,
    config: &Arc<Config>,
    clients: Option<CiClients>,
) -> Result<()> {
    let Some(clients) = clients else {
        let upkeep = Upkeep { store: store.clone(), config: Arc::clone(config), github: None };
        return until_stopped(upkeep.run()).await;
    };
    let worker = Worker::new(store.clone(), Arc::clone(config), clients);
    let work = async { tokio::try_join!(worker.upkeep().run(), worker.run()).map(drop) };
    // A task that is dropped is rolled back.
    let result = until_stopped(Box::pin(work)).await;
    // Without the database, the next worker takes the tasks over all the same.
    let _ = tokio::time::timeout(RELEASE_TIMEOUT, worker.release_tasks()).await;
    result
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

/// `work` must end by itself at Ctrl-C or SIGTERM.
pub async fn serve(
    listener: TcpListener,
    app: App,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let stopped = stop_signal()?;
    tracing::info!("ready: open http://{}/", listener.local_addr()?);
    let mut pages = std::pin::pin!(web::server::serve(listener, web::router(app), stopped));
    let mut work = std::pin::pin!(work);
    tokio::select! {
        biased;
        result = &mut work => {
            result?;
            let _ = tokio::time::timeout(GRACE, pages).await;
            Ok(())
        }
        () = &mut pages => work.await,
    }
}

/// Ends at Ctrl-C or SIGTERM.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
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

//! `gfxtriage demo`: the whole product on made-up CI.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use tokio::{sync::oneshot, time::Instant};

use super::{database::Server, progress, serve};
use crate::{
    app::{App, Demo},
    clients::CiClients,
    config::Config,
    demo::{
        sample,
        standin::{StandIn, TOKEN},
    },
    model::{CauseId, Time, Week},
    recognize::causes,
    store::{ScratchDatabase, Store, failures::issue_edits},
    worker::Worker,
};

/// On a slow build or machine, the pages open after this long and fill while a person looks.
const LONGEST_WAIT: Duration = Duration::from_secs(12);

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Leave out all of TheRock's nightlies but the last, which halves the work
    #[arg(long, hide = true)]
    one_night: bool,
}

/// Of the user's settings, only those that say where Postgres is, and who may see the pages, are used.
pub async fn run(args: Args, own: Config) -> Result<()> {
    let deadline = Instant::now() + LONGEST_WAIT;
    let listener = serve::listen_for_pages(args.listen.as_deref(), &own).await?;
    let server = Server::reach(&own).await?;
    let database = ScratchDatabase::create(&server.options).await?;
    let folder = tempfile::Builder::new().prefix("gfxtriage-demo-").tempdir()?;
    let result = serve::until_stopped(async {
        let name = database.connect_options().get_database().unwrap_or_default().to_owned();
        tracing::info!(
            "pulling six weeks of sample CI from a stand-in GitHub into the database {name}"
        );
        let now = Utc::now();
        let mut repos = sample::repos(&folder.path().join("origin"), now)?;
        let earlier_nights = sample::take_earlier_nights(&mut repos);
        let standin = StandIn::start(repos).await?;
        standin.world().tickets = sample::tickets(now);
        let mut config = Config::parse(&sample::settings(&standin.url), |name| {
            name.ends_with("_TOKEN").then(|| TOKEN.into())
        })?;
        config.listen = listener.local_addr()?.to_string();
        (config.access, config.public_url) = (own.access.clone(), own.public_url.clone());
        config.data_dir = folder.path().to_owned();
        let config = Arc::new(config);
        let store = Store::open(database.connect_options()).await?;
        make_decisions(&store).await?;
        let clients = CiClients::new(&config)?.unwrap_or_default();
        let worker = Worker::new(store.clone(), Arc::clone(&config), clients);
        let is_filling = Arc::new(AtomicBool::new(true));
        let (worth_showing, until_worth_showing) = oneshot::channel();
        let work = async {
            pull_sample(&worker, &config, now).await?;
            let _ = worth_showing.send(());
            if !args.one_night {
                sample::add_earlier_nights(&mut standin.world().repos, earlier_nights);
                worker.sync(Some(now - sample::HISTORY), |_, _| {}).await?;
            }
            is_filling.store(false, Ordering::Relaxed);
            tracing::info!("all of the sample has been pulled");
            serve::keep_working(&store, &config, CiClients::new(&config)?).await
        };
        let mut work = std::pin::pin!(work);
        tokio::select! {
            failed = &mut work => return failed,
            _ = tokio::time::timeout_at(deadline, until_worth_showing) => {}
        }
        let mut app = App::new(store.impatient(), Arc::clone(&config));
        // On a Monday, the week that has just begun would show little.
        let week = Week::of(now - TimeDelta::days(2), config.review.time_zone);
        let tour = sample::tour(cause_of, week).into();
        app.demo = Some(Demo { is_filling: Arc::clone(&is_filling), tour });
        serve::serve(listener, app, work).await
    });
    let result = result.await;
    database.remove().await?;
    result
}

async fn pull_sample(worker: &Worker, config: &Config, now: Time) -> Result<()> {
    worker.sync(Some(now - sample::HISTORY), progress::follow_sync()).await?;
    for source in &config.sources {
        if let Some(number) = sample::old_pull(source.repo.as_str()) {
            worker.fetch_pull(source, number).await?;
        }
    }
    Ok(())
}

/// What the sample's team has decided before today.
async fn make_decisions(store: &Store) -> Result<()> {
    let mut transaction = store.begin().await?;
    for rule in sample::known_issues(cause_of) {
        issue_edits::save(&mut transaction, Some("demo"), None, &rule).await?;
    }
    Ok(transaction.commit().await?)
}

fn cause_of(message: &str) -> CauseId {
    causes::of_message(message).id
}

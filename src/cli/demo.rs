use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::{database::Server, progress, serve};
use crate::{
    app::App,
    clients::github::GitHub,
    config::Config,
    demo::{
        sample,
        standin::{StandIn, TOKEN},
    },
    recognize::causes,
    store::{ScratchDatabase, Store, failures::issue_edits},
    worker::Worker,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

/// Of the user's settings, only those that say where Postgres is, and who may see the pages, are used.
pub async fn run(args: Args, own: Config) -> Result<()> {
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
        let standin = StandIn::start(sample::repos(&folder.path().join("origin"), now)?).await?;
        standin.world().tickets = sample::tickets(now);
        let mut config = Config::parse(&sample::settings(&standin.url), |name| {
            name.ends_with("_TOKEN").then(|| TOKEN.into())
        })?;
        config.listen = listener.local_addr()?.to_string();
        (config.access, config.public_url) = (own.access.clone(), own.public_url.clone());
        config.data_dir = folder.path().to_owned();
        let config = Arc::new(config);
        let store = Store::open(database.connect_options()).await?;
        let worker = Worker::new(store.clone(), Arc::clone(&config), GitHub::new(&config)?);
        worker.sync(Some(now - sample::HISTORY), progress::follow_sync()).await?;
        for (source, number) in config
            .sources
            .iter()
            .filter_map(|source| Some((source, sample::old_pull(source.repo.as_str())?)))
        {
            worker.fetch_pull(source, number).await?;
        }
        make_decisions(&store).await?;
        worker.upkeep().once().await?;
        let work = serve::keep_working(&store, &config, Some(GitHub::new(&config)?));
        serve::serve(
            listener,
            App { store: store.impatient(), config: Arc::clone(&config), is_demo: true },
            work,
        )
        .await
    });
    let result = result.await;
    database.remove().await?;
    result
}

/// What the sample's team has decided before today.
async fn make_decisions(store: &Store) -> Result<()> {
    let mut transaction = store.begin().await?;
    for rule in sample::known_issues(|message| causes::of_message(message).id) {
        issue_edits::save(&mut transaction, Some("demo"), None, &rule).await?;
    }
    Ok(transaction.commit().await?)
}

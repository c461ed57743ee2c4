use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::{database::Server, progress, serve};
use crate::{
    clients::github::GitHub,
    config::Config,
    demo::{
        sample,
        standin::{StandIn, TOKEN},
    },
    store::{ScratchDatabase, Store},
    web::App,
    worker::Worker,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

/// Of the user's settings, only those that say where Postgres is are used.
pub async fn run(args: Args, own: Config) -> Result<()> {
    let listener = serve::listen(args.listen.as_deref().unwrap_or(&own.listen)).await?;
    let server = Server::reach(&own).await?;
    let database = ScratchDatabase::create(&server.options).await?;
    let folder = tempfile::Builder::new().prefix("gfxtriage-demo-").tempdir()?;
    let result = serve::until_stopped(async {
        tracing::info!("pulling six weeks of sample CI from a stand-in GitHub");
        let now = Utc::now();
        let standin = StandIn::start(sample::repos(&folder.path().join("origin"), now)?).await?;
        let mut config = Config::parse(&sample::settings(&standin.url), |name| {
            (name == "GITHUB_TOKEN").then(|| TOKEN.into())
        })?;
        config.data_dir = folder.path().to_owned();
        let config = Arc::new(config);
        let store = Store::open(database.connect_options()).await?;
        let worker = Worker::new(store.clone(), Arc::clone(&config), GitHub::new(&config)?);
        worker.sync(Some(now - sample::HISTORY), progress::follow_sync()).await?;
        serve::serve(listener, App { store, config, is_demo: true }, Some(worker)).await
    });
    let result = result.await;
    database.remove().await?;
    result
}

//! The database that a command works on.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use sqlx::postgres::PgConnectOptions;

use crate::{
    app::App,
    config::Config,
    postgres::{self, PrivatePostgres},
    store::{Store, results::lanes},
};

/// The Postgres that `DATABASE_URL` names, or else the private one, which runs while this lives.
pub struct Server {
    pub options: PgConnectOptions,
    _private: Option<PrivatePostgres>,
}

impl Server {
    pub async fn reach(config: &Config) -> Result<Self> {
        if let Some(url) = &config.database_url {
            let is_postgres = url.expose().starts_with("postgres://")
                || url.expose().starts_with("postgresql://");
            // The parser's message could repeat the password.
            let options = url.expose().parse().ok().filter(|_| is_postgres).context(
                "DATABASE_URL cannot be read. Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
                 or unset it to use a private Postgres",
            )?;
            return Ok(Self { options, _private: None });
        }
        let settings = postgres::Settings {
            data_dir: config.data_dir.clone(),
            bin_dir: config.postgres.bin_dir.clone(),
            download_url: config.postgres.download_url.clone(),
            program: std::env::current_exe()?,
        };
        let private = PrivatePostgres::start(&settings).await?;
        Ok(Self { options: private.connect_options(), _private: Some(private) })
    }
}

pub async fn with_store<T>(
    config: &Config,
    work: impl AsyncFnOnce(&Store) -> Result<T>,
) -> Result<T> {
    let server = Server::reach(config).await?;
    let store = Store::open(server.options.clone()).await?;
    let result = work(&store).await;
    // A task that was dropped may still hold a connection.
    let _ = tokio::time::timeout(Duration::from_secs(2), store.close()).await;
    result
}

/// For a command that asks or does what a page could too.
pub async fn with_app<T>(
    config: &Arc<Config>,
    work: impl AsyncFnOnce(&App) -> Result<T>,
) -> Result<T> {
    with_store(config, async |store| work(&App::new(store.clone(), Arc::clone(config))).await).await
}

/// A mistyped name must not read as "no failures".
pub async fn check_project(store: &Store, project: &str) -> Result<()> {
    let known = lanes::project_names(&mut store.db().await?).await?;
    ensure!(
        !known.is_empty(),
        "there is no project `{project}`: nothing is stored yet. Run `gfxtriage import` or `gfxtriage sync` first"
    );
    ensure!(
        known.iter().any(|name| name == project),
        "there is no project `{project}`; there is {}",
        known.join(", ")
    );
    Ok(())
}

//! Opens the database, and hands out connections to it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool, Postgres, SqlStr,
    migrate::MigrateError,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::{Db, Transaction, caches::CurrentCaches, failures::regrouping};

pub(super) static MIGRATIONS: sqlx::migrate::Migrator = sqlx::migrate!();
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Optional filters need a plan for their values, and no query here pays for JIT.
const SETTINGS: &str =
    "SET jit = off; SET plan_cache_mode = force_custom_plan; SET work_mem = '32MB'";
/// Planning each small statement anew would take longer than running it. A commit need not wait for the
/// disk: a crash that loses it loses the later end of its task too, so the work is done again.
const ROUTINE_SETTINGS: &str = "SET jit = off; SET plan_cache_mode = auto; SET work_mem = '32MB'; \
     SET synchronous_commit = off";

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    routine_pool: PgPool,
    caches: Arc<CurrentCaches>,
    /// How long to wait for a connection.
    patience: Duration,
}

impl Store {
    /// Connects and brings the schema up to date.
    pub async fn open(options: PgConnectOptions) -> Result<Self> {
        let options = options.application_name("gfxtriage").disable_statement_logging();
        // Room for every query, so that none is parsed twice.
        let options = options.statement_cache_capacity(1000);
        let mut db = connect(&options).await?;
        sqlx::raw_sql("SET client_min_messages = warning").execute(&mut db).await?;
        MIGRATIONS.run(&mut db).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => {
                anyhow!("the database was made by a newer gfxtriage; upgrade this one to open it")
            }
            other => anyhow!(other).context(
                "cannot create or upgrade the tables; the database must be gfxtriage's own, and its \
                 user must be allowed to create tables",
            ),
        })?;
        db.close().await?;
        let caches = Arc::default();
        let store = Self {
            pool: pool(&options, 12, SETTINGS, &caches),
            routine_pool: pool(&options, 5, ROUTINE_SETTINGS, &caches),
            caches,
            patience: Duration::from_secs(30),
        };
        let mut transaction = store.begin().await?;
        regrouping::run(&mut transaction).await.context("cannot regroup the stored failures")?;
        transaction.commit().await?;
        Ok(store)
    }

    /// For pages, which should rather say that the database is away than keep a person waiting.
    #[must_use]
    pub fn impatient(&self) -> Self {
        Self { patience: Duration::from_secs(5), ..self.clone() }
    }

    async fn acquire(&self, pool: &PgPool) -> sqlx::Result<PoolConnection<Postgres>> {
        let in_time = tokio::time::timeout(self.patience, pool.acquire()).await;
        in_time.unwrap_or(Err(sqlx::Error::PoolTimedOut))
    }

    pub async fn db(&self) -> sqlx::Result<Db> {
        Ok(Db::new(self.acquire(&self.pool).await?, self.caches.get()))
    }

    /// As [`Self::begin_routine`], without a transaction.
    pub async fn routine_db(&self) -> sqlx::Result<Db> {
        Ok(Db::new(self.acquire(&self.routine_pool).await?, self.caches.get()))
    }

    /// A connection that never returns to the pool, so that its locks end with it.
    pub(super) async fn session(&self) -> sqlx::Result<PgConnection> {
        Ok(self.acquire(&self.routine_pool).await?.detach())
    }

    pub async fn begin(&self) -> sqlx::Result<Transaction> {
        self.begin_with(&self.pool, "BEGIN").await
    }

    /// For a task's work that takes dozens of small statements and is done thousands of times, as
    /// storing a job of a few tests is.
    pub async fn begin_routine(&self) -> sqlx::Result<Transaction> {
        self.begin_with(&self.routine_pool, "BEGIN").await
    }

    /// One state of the data for all queries of a page, whatever the worker stores meanwhile.
    pub async fn snapshot(&self) -> sqlx::Result<Transaction> {
        self.begin_with(&self.pool, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
    }

    async fn begin_with(
        &self,
        pool: &PgPool,
        statement: &'static str,
    ) -> sqlx::Result<Transaction> {
        let connection = self.acquire(pool).await?;
        let statement = Some(SqlStr::from_static(statement));
        let transaction = sqlx::Transaction::begin(connection, statement).await?;
        Ok(Transaction::new(transaction, self.caches.get()))
    }

    pub async fn close(&self) {
        tokio::join!(self.pool.close(), self.routine_pool.close());
    }
}

/// In place of a ping, each connection that is handed out is asked which database it has.
fn pool(
    options: &PgConnectOptions,
    size: u32,
    settings: &'static str,
    caches: &Arc<CurrentCaches>,
) -> PgPool {
    let (for_new, for_idle) = (Arc::clone(caches), Arc::clone(caches));
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(Duration::from_secs(30))
        .test_before_acquire(false)
        .after_connect(move |db, _| {
            let caches = Arc::clone(&for_new);
            Box::pin(async move {
                sqlx::raw_sql(settings).execute(&mut *db).await?;
                caches.follow(db).await
            })
        })
        .before_acquire(move |db, _| {
            let caches = Arc::clone(&for_idle);
            Box::pin(async move { caches.follow(db).await.map(|()| true) })
        })
        .connect_lazy_with(options.clone())
}

/// Whether the database went away, rather than refused what was asked.
pub fn is_outage(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(sqlx::Error::Database(error)) => error.code().is_some_and(|code| {
            code.starts_with("57P") || code.starts_with("08") || code == "53300"
        }),
        other => matches!(
            other,
            Some(
                sqlx::Error::Io(_)
                    | sqlx::Error::PoolTimedOut
                    | sqlx::Error::PoolClosed
                    | sqlx::Error::Protocol(_)
                    | sqlx::Error::Tls(_)
            )
        ),
    }
}

/// A pool would retry until its timeout and then hide the cause.
pub(super) async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    let place = match options.get_socket() {
        Some(socket) => socket.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    };
    let cause =
        match tokio::time::timeout(CONNECT_TIMEOUT, PgConnection::connect_with(options)).await {
            Ok(Ok(db)) => return Ok(db),
            Ok(Err(sqlx::Error::Io(error))) => error.to_string(),
            Ok(Err(sqlx::Error::Database(error))) => error.message().to_owned(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "no answer".to_owned(),
        };
    Err(anyhow!(
        "cannot connect to the database at {place}: {cause}. Check DATABASE_URL and that Postgres \
         is running, or unset DATABASE_URL to use a private one"
    ))
}

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgPool, Postgres, Transaction,
    migrate::MigrateError,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::{Db, LockClass, failures::regrouping};

pub(super) static MIGRATIONS: sqlx::migrate::Migrator = sqlx::migrate!();
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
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
        let pool = PgPoolOptions::new()
            .max_connections(12)
            .acquire_timeout(Duration::from_secs(30))
            .after_connect(|db, _| {
                // Optional filters need a plan for their values, and no query here pays for JIT.
                let settings =
                    "SET jit = off; SET plan_cache_mode = force_custom_plan; SET work_mem = '32MB'";
                Box::pin(async move { sqlx::raw_sql(settings).execute(db).await.map(drop) })
            })
            .connect_lazy_with(options);
        let mut transaction = pool.begin().await?;
        regrouping::run(&mut transaction).await.context("cannot regroup the stored failures")?;
        transaction.commit().await?;
        Ok(Self { pool, patience: Duration::from_secs(30) })
    }

    /// For pages, which should rather say that the database is away than keep a person waiting.
    #[must_use]
    pub fn impatient(&self) -> Self {
        Self { pool: self.pool.clone(), patience: Duration::from_secs(5) }
    }

    async fn in_time<T>(&self, wait: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
        tokio::time::timeout(self.patience, wait).await.unwrap_or(Err(sqlx::Error::PoolTimedOut))
    }

    pub async fn db(&self) -> sqlx::Result<PoolConnection<Postgres>> {
        self.in_time(self.pool.acquire()).await
    }

    pub async fn begin(&self) -> sqlx::Result<Transaction<'static, Postgres>> {
        Transaction::begin(self.db().await?, None).await
    }

    /// One state of the data for all queries of a page, whatever the worker stores meanwhile.
    pub async fn snapshot(&self) -> sqlx::Result<Transaction<'static, Postgres>> {
        Transaction::begin(
            self.db().await?,
            Some(sqlx::SqlStr::from_static("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")),
        )
        .await
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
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
pub(super) async fn connect(options: &PgConnectOptions) -> Result<Db> {
    let place = match options.get_socket() {
        Some(socket) => socket.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    };
    let cause = match tokio::time::timeout(CONNECT_TIMEOUT, Db::connect_with(options)).await {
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

/// A database for the demo or a test. One that a killed process left is dropped by the next.
pub struct ScratchDatabase {
    /// Holds the lock that marks the database as in use.
    admin: Db,
    options: PgConnectOptions,
    name: String,
}

impl ScratchDatabase {
    pub async fn create(server: &PgConnectOptions) -> Result<Self> {
        let mut admin = connect(server).await?;
        let class = LockClass::Scratch as i32;
        // A lock belongs to one database, but `pg_locks` shows those of all.
        let leftovers = sqlx::query_scalar!(
            r#"SELECT datname::text AS "name!" FROM pg_database
               WHERE datname ~ '^gfxtriage_scratch_[0-9]+$' AND datname NOT IN (
                   SELECT 'gfxtriage_scratch_' || objid FROM pg_locks
                   WHERE locktype = 'advisory' AND classid = $1::integer::oid)"#,
            class
        );
        for name in leftovers.fetch_all(&mut admin).await? {
            let _ = drop_database(&mut admin, &name).await;
        }
        let number = fastrand::i32(1..);
        sqlx::query!("SELECT pg_advisory_lock($1, $2)", class, number).execute(&mut admin).await?;
        let name = format!("gfxtriage_scratch_{number}");
        let create = format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'");
        (sqlx::raw_sql(AssertSqlSafe(create)).execute(&mut admin).await).context(
            "cannot create a database of its own; grant CREATEDB, or unset DATABASE_URL",
        )?;
        // Nothing in it is kept, so a commit need not wait for the disk.
        let relax = format!("ALTER DATABASE {name} SET synchronous_commit = off");
        sqlx::raw_sql(AssertSqlSafe(relax)).execute(&mut admin).await?;
        Ok(Self { admin, options: server.clone().database(&name), name })
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        self.options.clone()
    }

    pub async fn remove(mut self) -> Result<()> {
        Ok(drop_database(&mut self.admin, &self.name).await?)
    }
}

async fn drop_database(admin: &mut Db, name: &str) -> sqlx::Result<()> {
    let statement = format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)");
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(admin).await.map(drop)
}

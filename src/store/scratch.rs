//! Databases that last only as long as a demo or a test.

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, PgConnection, postgres::PgConnectOptions};

use super::{LockClass, connect::connect};

/// A database for the demo or a test. One that a killed process left is dropped by the next.
pub struct ScratchDatabase {
    /// Holds the lock that marks the database as in use.
    admin: PgConnection,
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

async fn drop_database(admin: &mut PgConnection, name: &str) -> sqlx::Result<()> {
    let statement = format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)");
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(admin).await.map(drop)
}

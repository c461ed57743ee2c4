//! Fills a database of an earlier schema with the rows of one of today's.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection};

/// A table of the earlier schema.
#[derive(sqlx::FromRow)]
pub struct Table {
    pub name: String,
    columns: String,
}

impl Table {
    /// A hash of its rows. In a database of today, call [`show_as`] first.
    pub async fn fingerprint(&self, db: &mut PgConnection) -> String {
        let Self { name, columns } = self;
        let query = format!(
            "SELECT md5(coalesce(string_agg(r::text, '' ORDER BY r::text COLLATE \"C\"), ''))
             FROM (SELECT {columns} FROM {name}) r"
        );
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(db).await.unwrap()
    }
}

/// From here on, this connection to a database of today sees the rows as that schema held them.
/// Only a migration that reshapes rows needs views for this.
pub async fn show_as(db: &mut PgConnection, schema: i64) {
    if schema <= 10 {
        sqlx::raw_sql(include_str!("schema_10.sql")).execute(&mut *db).await.unwrap();
    }
    if schema <= 9 {
        sqlx::raw_sql(include_str!("schema_9.sql")).execute(db).await.unwrap();
    }
}

/// Copies all that the old database has room for, and returns its tables.
pub async fn copy_rows(today: &mut PgConnection, old: &mut PgConnection) -> Vec<Table> {
    let schema = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
    let schema = schema.fetch_one(&mut *old).await.unwrap();
    show_as(today, schema).await;
    let tables = sqlx::query_as(
        "SELECT table_name::text AS name, string_agg(quote_ident(column_name), ',') AS columns
         FROM information_schema.columns JOIN pg_tables ON tablename = table_name
         WHERE table_schema = 'public' AND is_generated = 'NEVER'
           AND table_name NOT IN ('_sqlx_migrations', 'github_quota')
         GROUP BY 1",
    );
    let tables: Vec<Table> = tables.fetch_all(&mut *old).await.unwrap();
    // Foreign keys are not checked, so the tables can come in any order.
    sqlx::raw_sql("SET session_replication_role = replica").execute(&mut *old).await.unwrap();
    for Table { name, columns } in &tables {
        let export = format!("COPY (SELECT {columns} FROM {name}) TO STDOUT");
        let rows = today.copy_out_raw(&export).await.unwrap();
        let rows: Vec<_> = rows.try_collect().await.unwrap();
        let mut copy =
            old.copy_in_raw(&format!("COPY {name} ({columns}) FROM STDIN")).await.unwrap();
        copy.send(rows.concat()).await.unwrap();
        copy.finish().await.unwrap();
    }
    copy_sequences(today, old).await;
    tables
}

async fn copy_sequences(today: &mut PgConnection, old: &mut PgConnection) {
    let sequences = sqlx::query_as(
        "SELECT sequencename::text, last_value FROM pg_sequences WHERE last_value IS NOT NULL",
    );
    let sequences: Vec<(String, i64)> = sequences.fetch_all(today).await.unwrap();
    for (name, last) in sequences {
        let set = sqlx::query("SELECT setval(to_regclass($1), $2)");
        set.bind(name).bind(last).execute(&mut *old).await.unwrap();
    }
}

//! The whole database as one zip file: a manifest, and each table as COPY writes it. Unlike
//! `pg_dump`, this needs no program of the server's version.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufReader, BufWriter, Read, Write},
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Connection, PgConnection, postgres::PgConnectOptions};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    model::Time,
    store::{
        Db,
        connect::{self, MIGRATIONS},
    },
};

const MANIFEST: &str = "gfxtriage.json";
const FORMAT: u32 = 1;
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
const CHUNK_BYTES: usize = 1 << 20;
/// Schemas up to 9 give this table a row, so that one is no sign of data.
const PREFILLED_TABLE: &str = "github_quota";

type Archive = ZipArchive<BufReader<File>>;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// The last migration that had run.
    pub schema: i64,
    pub made_at: Time,
    /// The last id of each.
    sequences: BTreeMap<String, i64>,
}

struct Table {
    /// Quoted for SQL, as are the columns.
    name: String,
    columns: String,
    /// The tables that it refers to.
    parents: Vec<String>,
}

/// `db` is a snapshot, so that the worker may go on meanwhile.
pub async fn write(db: &mut Db, file: &File) -> Result<Manifest> {
    let db = db.raw();
    let mut archive = ZipWriter::new(BufWriter::new(file));
    let options = SimpleFileOptions::default().large_file(true).compression_level(Some(1));
    for Table { name, columns, .. } in tables(db).await? {
        archive.start_file(&name, options)?;
        let mut rows = db.copy_out_raw(&format!("COPY {name} ({columns}) TO STDOUT")).await?;
        let mut buffered = BufWriter::with_capacity(CHUNK_BYTES, &mut archive);
        while let Some(chunk) = rows.try_next().await? {
            buffered.write_all(&chunk)?;
        }
        buffered.flush()?;
    }
    let manifest = Manifest {
        format: FORMAT,
        schema: schema(db).await?,
        made_at: Utc::now(),
        sequences: sequences(db).await?,
    };
    archive.start_file(MANIFEST, options)?;
    serde_json::to_writer(&mut archive, &manifest)?;
    archive.finish()?.flush()?;
    file.sync_all()?;
    Ok(manifest)
}

/// All of it or nothing. Opening the database afterwards runs any later migrations.
pub async fn restore(options: &PgConnectOptions, file: File) -> Result<Manifest> {
    let (mut archive, manifest) = open(file)?;
    let mut connection = connect::connect(options).await?;
    let mut db = connection.begin().await?;
    sqlx::raw_sql("SET LOCAL client_min_messages = warning").execute(&mut *db).await?;
    ensure_empty(&mut db).await?;
    MIGRATIONS.run_to(manifest.schema, &mut *db).await?;
    let reached = schema(&mut db).await?;
    ensure!(
        reached == manifest.schema,
        "it is of an older gfxtriage, so it needs a database that this one has never opened"
    );
    for table in tables(&mut db).await? {
        restore_table(&mut db, &mut archive, &table).await?;
    }
    for (name, last) in &manifest.sequences {
        sqlx::query!("SELECT setval(quote_ident($1)::regclass, $2)", name, last)
            .fetch_one(&mut *db)
            .await?;
    }
    // This also tells the servers that are running to drop their caches.
    sqlx::raw_sql("TRUNCATE memo").execute(&mut *db).await?;
    sqlx::raw_sql("ANALYZE").execute(&mut *db).await?;
    db.commit().await?;
    connection.close().await?;
    Ok(manifest)
}

fn open(file: File) -> Result<(Archive, Manifest)> {
    let not_ours = "it is no backup of gfxtriage, or is cut off";
    let mut archive = ZipArchive::new(BufReader::new(file)).ok().context(not_ours)?;
    let text = archive.by_name(MANIFEST).ok().context(not_ours)?.take(MAX_MANIFEST_BYTES);
    let manifest: Manifest = serde_json::from_reader(text).context(not_ours)?;
    ensure!(
        manifest.format == FORMAT && MIGRATIONS.version_exists(manifest.schema),
        "it was made by a newer gfxtriage; upgrade this one to restore it"
    );
    Ok((archive, manifest))
}

async fn ensure_empty(db: &mut PgConnection) -> Result<()> {
    for Table { name, .. } in tables(db).await? {
        let query = AssertSqlSafe(format!("SELECT EXISTS (SELECT FROM {name})"));
        let has_rows: bool = sqlx::query_scalar(query).fetch_one(&mut *db).await?;
        ensure!(
            !has_rows || name == PREFILLED_TABLE,
            "the database is not empty. Restore into a new one, by DATABASE_URL or GFXTRIAGE_DATA_DIR"
        );
    }
    Ok(())
}

async fn restore_table(db: &mut PgConnection, archive: &mut Archive, table: &Table) -> Result<()> {
    let Table { name, columns, .. } = table;
    let damaged = || format!("its table {name} is damaged");
    sqlx::raw_sql(AssertSqlSafe(format!("DELETE FROM {name}"))).execute(&mut *db).await?;
    let mut rows = archive.by_name(name).with_context(|| format!("it lacks the table {name}"))?;
    let mut copy = db.copy_in_raw(&format!("COPY {name} ({columns}) FROM STDIN")).await?;
    loop {
        let mut chunk = Vec::new();
        rows.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).with_context(damaged)?;
        if chunk.is_empty() {
            break;
        }
        copy.send(chunk).await?;
    }
    copy.finish().await.with_context(damaged)?;
    Ok(())
}

/// Each after those that it refers to.
async fn tables(db: &mut PgConnection) -> Result<Vec<Table>> {
    let all = sqlx::query_as!(
        Table,
        r#"SELECT quote_ident(relname) AS "name!",
                  (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                   WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
                  ) AS "columns!",
                  ARRAY(SELECT confrelid::regclass::text FROM pg_constraint
                        WHERE conrelid = c.oid AND contype = 'f' AND confrelid <> c.oid) AS "parents!"
           FROM pg_class c
           WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
             AND relname NOT IN ('_sqlx_migrations', 'memo')
           ORDER BY relname"#
    );
    let mut left = all.fetch_all(db).await?;
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let is_free = |table: &Table| left.iter().all(|other| !table.parents.contains(&other.name));
        let next = left.iter().position(is_free);
        let next = next.context("the tables refer to each other in a circle")?;
        ordered.push(left.remove(next));
    }
    Ok(ordered)
}

async fn schema(db: &mut PgConnection) -> Result<i64> {
    let version = sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM _sqlx_migrations");
    Ok(version.fetch_one(db).await?)
}

async fn sequences(db: &mut PgConnection) -> Result<BTreeMap<String, i64>> {
    let rows = sqlx::query!(
        r#"SELECT sequencename::text AS "name!", last_value AS "last!" FROM pg_sequences
           WHERE schemaname = current_schema() AND last_value IS NOT NULL"#
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.name, row.last)).collect())
}

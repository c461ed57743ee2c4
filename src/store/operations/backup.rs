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

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// The last migration that had run.
    pub schema: i64,
    pub made_at: Time,
    /// The last id of each.
    sequences: BTreeMap<String, i64>,
}

struct TableName {
    name: String,
    columns: String,
    parents: Vec<String>,
}

/// Each after those that it refers to.
async fn tables(db: &mut PgConnection) -> Result<Vec<TableName>> {
    let mut left = sqlx::query_as!(
        TableName,
        r#"SELECT quote_ident(relname) AS "name!",
            (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS "columns!",
            ARRAY(SELECT confrelid::regclass::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND confrelid <> c.oid) AS "parents!"
        FROM pg_class c WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND relname NOT IN ('_sqlx_migrations', 'memo')
        ORDER BY relname"#
    ).fetch_all(db).await?;
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let is_free =
            |table: &TableName| left.iter().all(|other| !table.parents.contains(&other.name));
        ordered.push(left.remove(
            left.iter().position(is_free).context("the tables refer to each other in a circle")?,
        ));
    }
    Ok(ordered)
}

async fn schema(db: &mut PgConnection) -> Result<i64> {
    Ok(sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM _sqlx_migrations")
        .fetch_one(db)
        .await?)
}

/// `db` is a snapshot, so that the worker may go on meanwhile.
pub async fn write(db: &mut Db, file: &File) -> Result<Manifest> {
    let db = db.raw();
    let (mut archive, options) = (
        ZipWriter::new(BufWriter::new(file)),
        SimpleFileOptions::default().large_file(true).compression_level(Some(1)),
    );
    for TableName { name, columns, .. } in tables(db).await? {
        archive.start_file(&name, options)?;
        let mut rows = db.copy_out_raw(&format!("COPY {name} ({columns}) TO STDOUT")).await?;
        let mut buffered = BufWriter::with_capacity(1 << 20, &mut archive);
        while let Some(chunk) = rows.try_next().await? {
            buffered.write_all(&chunk)?;
        }
        buffered.flush()?;
    }
    let sequences = sqlx::query!(
        r#"SELECT sequencename::text AS "name!", last_value AS "last!" FROM pg_sequences WHERE schemaname = current_schema() AND last_value IS NOT NULL"#
    );
    let sequences =
        sequences.fetch_all(&mut *db).await?.into_iter().map(|row| (row.name, row.last)).collect();
    let manifest =
        Manifest { format: FORMAT, schema: schema(db).await?, made_at: Utc::now(), sequences };
    archive.start_file(MANIFEST, options)?;
    serde_json::to_writer(&mut archive, &manifest)?;
    archive.finish()?.flush()?;
    file.sync_all()?;
    Ok(manifest)
}

/// All of it or nothing. Opening the database afterwards runs any later migrations.
pub async fn restore(options: &PgConnectOptions, file: File) -> Result<Manifest> {
    let not_ours = "it is no backup of gfxtriage, or is cut off";
    let mut archive = ZipArchive::new(BufReader::new(file)).ok().context(not_ours)?;
    let manifest: Manifest =
        serde_json::from_reader(archive.by_name(MANIFEST).ok().context(not_ours)?.take(1 << 20))
            .context(not_ours)?;
    ensure!(
        manifest.format == FORMAT && MIGRATIONS.version_exists(manifest.schema),
        "it was made by a newer gfxtriage; upgrade this one to restore it"
    );
    let mut connection = connect::connect(options).await?;
    let mut db = connection.begin().await?;
    sqlx::raw_sql("SET LOCAL client_min_messages = warning").execute(&mut *db).await?;
    for TableName { name, .. } in
        tables(&mut db).await?.iter().filter(|table| table.name != "github_quota")
    {
        let has_rows: bool =
            sqlx::query_scalar(AssertSqlSafe(format!("SELECT EXISTS (SELECT FROM {name})")))
                .fetch_one(&mut *db)
                .await?;
        ensure!(
            !has_rows,
            "the database is not empty. Restore into a new one, by DATABASE_URL or GFXTRIAGE_DATA_DIR"
        );
    }
    MIGRATIONS.run_to(manifest.schema, &mut *db).await?;
    ensure!(
        schema(&mut db).await? == manifest.schema,
        "it is of an older gfxtriage, so it needs a database that this one has never opened"
    );
    for TableName { name, columns, .. } in tables(&mut db).await? {
        sqlx::raw_sql(AssertSqlSafe(format!("DELETE FROM {name}"))).execute(&mut *db).await?;
        let mut rows =
            archive.by_name(&name).with_context(|| format!("it lacks the table {name}"))?;
        let (mut copy, mut chunk) =
            (db.copy_in_raw(&format!("COPY {name} ({columns}) FROM STDIN")).await?, Vec::new());
        while rows
            .by_ref()
            .take(1 << 20)
            .read_to_end(&mut chunk)
            .with_context(|| format!("its table {name} is damaged"))?
            > 0
        {
            copy.send(std::mem::take(&mut chunk)).await?;
        }
        copy.finish().await.with_context(|| format!("its table {name} is damaged"))?;
    }
    for (name, last) in &manifest.sequences {
        sqlx::query!("SELECT setval(quote_ident($1)::regclass, $2)", name, last)
            .fetch_one(&mut *db)
            .await?;
    }
    sqlx::raw_sql("ANALYZE").execute(&mut *db).await?;
    db.commit().await?;
    connection.close().await?;
    Ok(manifest)
}

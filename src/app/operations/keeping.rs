//! Backups, and dropping old runs.

use std::fs::File;

pub use crate::store::operations::backup::Manifest;
use crate::{
    app::{App, Result},
    ingest::retention,
    store::{
        events,
        operations::backup::{self},
    },
};

pub async fn back_up(app: &App, file: &File) -> Result<Manifest> {
    let mut db = app.store.snapshot().await?;
    Ok(backup::write(&mut db, file).await?)
}

/// A backup is restored before the database is opened, so this follows as a step of its own.
pub async fn record_restore(app: &App, actor: &str, made_at: &str) -> Result<()> {
    let mut db = app.store.db().await?;
    Ok(events::record_one(&mut db, actor, "database", "restored the backup of", made_at).await?)
}

/// Gives the number of runs that are older than the settings of retention allow.
pub async fn prune(app: &App, is_dry_run: bool) -> Result<usize> {
    Ok(retention::apply(&app.store, &app.config, is_dry_run).await?)
}

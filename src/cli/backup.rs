use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    database::{Server, with_store},
    output::Output,
};
use crate::{
    config::Config,
    store::{events, operations::backup},
};

pub async fn write(path: &Path, config: &Config, output: Output) -> Result<()> {
    // Written aside, for its owner alone, so that a failure leaves an earlier backup whole.
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let cannot = || format!("cannot write {}", path.display());
    let file = tempfile::NamedTempFile::new_in(folder).with_context(cannot)?;
    let manifest = with_store(config, async |store| {
        backup::write(&mut *store.snapshot().await?, file.as_file()).await.with_context(cannot)
    })
    .await?;
    let bytes = file.persist(path).with_context(cannot)?.metadata()?.len();
    output.print(&json!({"bytes": bytes, "schema": manifest.schema}), |_| {
        format!("Wrote {} ({})", path.display(), indicatif::HumanBytes(bytes))
    })
}

pub async fn restore(path: &Path, config: &Config, output: Output) -> Result<()> {
    let cannot = || format!("cannot restore {}", path.display());
    let (file, server) =
        (std::fs::File::open(path).with_context(cannot)?, Server::reach(config).await?);
    let manifest = backup::restore(&server.options, file).await.with_context(cannot)?;
    let made = manifest.made_at.format("%F %R UTC");
    with_store(config, async |store| {
        Ok(events::record_one(
            &mut store.db().await?,
            &crate::config::local_user(),
            "database",
            "restored the backup of",
            &made.to_string(),
        )
        .await?)
    })
    .await?;
    output.print(&json!({"made_at": manifest.made_at, "schema": manifest.schema}), |_| {
        format!("Restored the backup of {made}")
    })
}

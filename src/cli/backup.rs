//! `gfxtriage backup` and `gfxtriage restore`.

use std::{fs::File, path::Path, sync::Arc};

use anyhow::{Context, Error, Result};
use serde_json::json;

use super::{
    database::{Server, with_app},
    output::Output,
};
use crate::{
    app::operations::keeping,
    config::{Config, local_user},
    store::operations::backup,
};

pub async fn write(path: &Path, config: &Arc<Config>, output: Output) -> Result<()> {
    let cannot = || format!("cannot write {}", path.display());
    // Written aside, for its owner alone, so that a failure leaves an earlier backup whole.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let file =
        tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new("."))).with_context(cannot)?;
    let manifest = with_app(config, async |app| {
        keeping::back_up(app, file.as_file()).await.map_err(Error::from).with_context(cannot)
    })
    .await?;
    let bytes = file.persist(path).with_context(cannot)?.metadata()?.len();
    output.print(&json!({"bytes": bytes, "schema": manifest.schema}), |_| {
        format!("Wrote {} ({})", path.display(), indicatif::HumanBytes(bytes))
    })
}

pub async fn restore(path: &Path, config: &Arc<Config>, output: Output) -> Result<()> {
    let cannot = || format!("cannot restore {}", path.display());
    let file = File::open(path).with_context(cannot)?;
    let server = Server::reach(config).await?;
    let manifest = backup::restore(&server.options, file).await.with_context(cannot)?;
    let made = manifest.made_at.format("%F %R UTC").to_string();
    with_app(config, async |app| Ok(keeping::record_restore(app, &local_user(), &made).await?))
        .await?;
    output.print(&json!({"made_at": manifest.made_at, "schema": manifest.schema}), |_| {
        format!("Restored the backup of {made}")
    })
}

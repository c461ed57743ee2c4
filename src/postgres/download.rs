//! Downloads Postgres where none is installed. No credential is ever sent.

use std::{
    fs::{self, Permissions},
    io::{Seek, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const VERSION: &str = "17.5.0";
/// A file in the downloaded folder that says where it came from.
const ORIGIN: &str = "downloaded-from";

/// `url` names a tar.gz with one top folder, beside which stands `<url>.sha256`. What has come from
/// there before is not downloaded again, even if it does not run.
pub async fn install(url: Option<&str>, destination: &Path) -> Result<()> {
    let url = url.map_or_else(default_url, str::to_owned);
    if fs::read_to_string(destination.join(ORIGIN)).is_ok_and(|origin| origin == url) {
        return Ok(());
    }
    tracing::info!("downloading PostgreSQL from {url}");
    let client = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_secs(60))
        .no_gzip()
        .build()?;
    let checksum =
        client.get(format!("{url}.sha256")).send().await?.error_for_status()?.text().await?;
    let parent = destination.parent().context("the download has no folder to go in")?;
    let mut archive = tempfile::tempfile_in(parent)?;
    let mut digest = Sha256::new();
    let mut response = client.get(&url).send().await?.error_for_status()?;
    while let Some(chunk) = response.chunk().await? {
        digest.update(&chunk);
        archive.write_all(&chunk)?;
    }
    let digest = hex::encode(digest.finalize());
    ensure!(
        checksum.to_lowercase().contains(&digest),
        "its SHA-256 is not the one in {url}.sha256"
    );

    archive.rewind()?;
    let unpacked = tempfile::tempdir_in(parent)?;
    tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(unpacked.path())?;
    let top = fs::read_dir(unpacked.path())?.next().context("the archive is empty")??.path();
    fs::set_permissions(&top, Permissions::from_mode(0o755))?;
    fs::write(top.join(ORIGIN), url)?;
    let _ = fs::remove_dir_all(destination);
    Ok(fs::rename(top, destination)?)
}

fn default_url() -> String {
    let system = match () {
        () if cfg!(target_os = "macos") => "apple-darwin",
        () if cfg!(target_env = "musl") => "unknown-linux-musl",
        () => "unknown-linux-gnu",
    };
    format!(
        "https://github.com/theseus-rs/postgresql-binaries/releases/download/{VERSION}/\
         postgresql-{VERSION}-{}-{system}.tar.gz",
        std::env::consts::ARCH
    )
}

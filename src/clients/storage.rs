//! Downloads from hosts that get no credentials: public buckets, and GitHub's signed addresses.

use std::{
    fs::File,
    io::{Seek, Write},
    pin::pin,
    time::Duration,
};

use anyhow::Context;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};

use super::transport::{http_client, root_cause};

pub const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

pub fn temporary_file() -> anyhow::Result<File> {
    tempfile::tempfile()
        .with_context(|| format!("cannot write to {}; set TMPDIR", std::env::temp_dir().display()))
}

/// No message has the address, which may be a signed one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the storage answered {0}")]
    Status(u16),
    #[error("it is larger than the limit of {} MiB for a download", .0 / (1024 * 1024))]
    TooLarge(u64),
    #[error("{0}")]
    Transient(String),
}

#[derive(Clone)]
pub struct Storage(reqwest::Client);

impl Storage {
    pub fn new(stall: Duration) -> reqwest::Result<Self> {
        http_client().read_timeout(stall).referer(false).build().map(Self)
    }

    pub async fn download(&self, url: &str, file: &mut File, max_bytes: u64) -> Result<(), Error> {
        let answer = (self.0.get(url).send().await).map_err(|error| {
            Error::Transient(format!("cannot reach the storage: {}", root_cause(&error)))
        })?;
        match answer.status().as_u16() {
            200 if answer.content_length().is_some_and(|bytes| bytes > max_bytes) => {
                Err(Error::TooLarge(max_bytes))
            }
            200 => save(answer.bytes_stream(), file, max_bytes).await,
            status => Err(Error::Status(status)),
        }
    }
}

pub(super) async fn save<E: std::error::Error + 'static>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    file: &mut File,
    max_bytes: u64,
) -> Result<(), Error> {
    let disk = |error: std::io::Error| {
        Error::Transient(format!("cannot write the download to disk: {error}"))
    };
    let mut chunks = pin!(chunks);
    let mut written = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| {
            Error::Transient(format!("the download broke off: {}", root_cause(&error)))
        })?;
        // A busy storage host can answer 200 with an error document.
        let start = String::from_utf8_lossy(&chunk[..chunk.len().min(100)]);
        if written == 0 && start.contains("<Error><Code>") {
            return Err(Error::Transient("the storage sent an error in place of the file".into()));
        }
        written += chunk.len() as u64;
        if written > max_bytes {
            return Err(Error::TooLarge(max_bytes));
        }
        file.write_all(&chunk).map_err(disk)?;
    }
    file.rewind().map_err(disk)
}

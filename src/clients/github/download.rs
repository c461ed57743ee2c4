//! Streams a download to disk.

use std::{
    fs::File,
    io::{Seek, Write},
    pin::pin,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::BodyExt;

use super::{Error, GitHub, error::root_cause, header_text};

impl GitHub {
    /// The API answers with a signed address on another host, which gets no token. That address
    /// is neither logged nor kept; a retry asks for a new one.
    pub async fn download(&self, url: &str, file: &mut File, max_bytes: u64) -> Result<(), Error> {
        let response = self.request(url, None).await?;
        if !response.status().is_redirection() {
            return save(response.into_body().into_data_stream(), file, max_bytes).await;
        }
        let location =
            header_text(response.headers(), "location").and_then(|to| self.base.join(to).ok());
        let location = location
            .ok_or_else(|| Error::Transient("GitHub redirected a download to nowhere".into()))?;
        let stored = (self.storage.get(location).send().await).map_err(|error| {
            Error::Transient(format!("cannot reach GitHub's storage: {}", root_cause(&error)))
        })?;
        match stored.status().as_u16() {
            200 if stored.content_length().is_some_and(|bytes| bytes > max_bytes) => {
                Err(Error::TooLarge(max_bytes))
            }
            200 => save(stored.bytes_stream(), file, max_bytes).await,
            status @ (404 | 410) => {
                Err(Error::Missing { path: "its storage".into(), message: status.to_string() })
            }
            status => Err(Error::Transient(format!("GitHub's storage answered {status}"))),
        }
    }
}

async fn save<E: std::error::Error + 'static>(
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
            return Err(Error::Transient(
                "GitHub's storage sent an error in place of the file".into(),
            ));
        }
        written += chunk.len() as u64;
        if written > max_bytes {
            return Err(Error::TooLarge(max_bytes));
        }
        file.write_all(&chunk).map_err(disk)?;
    }
    file.rewind().map_err(disk)
}

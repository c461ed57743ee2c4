//! Streams a download to disk.

use std::fs::File;

use http_body_util::BodyExt;

use super::{answer::header_text, client::GitHub, error::Error};
use crate::clients::storage;

impl GitHub {
    /// The API answers with a signed address on another host, which gets no token. That address
    /// is neither logged nor kept; a retry asks for a new one.
    pub async fn download(&self, url: &str, file: &mut File, max_bytes: u64) -> Result<(), Error> {
        let answer = self.request(url, None).await;
        if answer.as_ref().is_err_and(Error::may_be_hidden) {
            self.ensure_visible(url).await?;
        }
        let response = answer?;
        if !response.status().is_redirection() {
            let chunks = response.into_body().into_data_stream();
            return Ok(storage::save(chunks, file, max_bytes).await?);
        }
        let location =
            header_text(response.headers(), "location").and_then(|to| self.base.join(to).ok());
        let location = location
            .ok_or_else(|| Error::Transient("GitHub redirected a download to nowhere".into()))?;
        Ok(self.storage.download(location.as_str(), file, max_bytes).await?)
    }
}

impl From<storage::Error> for Error {
    fn from(error: storage::Error) -> Self {
        match error {
            storage::Error::Status(status @ (404 | 410)) => {
                Self::Missing { path: "its storage".into(), status, message: status.to_string() }
            }
            storage::Error::TooLarge(limit) => Self::TooLarge(limit),
            other => Self::Transient(other.to_string()),
        }
    }
}

//! Reads the API's answers: their headers, bodies and rows.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Limited, combinators::BoxBody};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{error::Error, wire};
use crate::clients::transport::root_cause;

const MAX_PAGE_BYTES: usize = 64 * 1024 * 1024;
const PAGE_TIMEOUT: Duration = Duration::from_secs(120);

pub type Response = http::Response<BoxBody<Bytes, octocrab::Error>>;

pub struct Page {
    pub body: Value,
    pub etag: Option<String>,
    pub next_url: Option<String>,
}

impl Page {
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&self.body)
            .map_err(|error| Error::Refused(format!("GitHub's answer cannot be read: {error}")))
    }

    /// A row that cannot be read is left out, so that it does not take the page with it.
    pub fn rows<T: wire::Row>(&self) -> Result<Vec<T>, Error> {
        let key = T::LIST_KEY;
        let Some(list) = self.body.get(key).unwrap_or(&self.body).as_array() else {
            return Err(Error::Refused(format!("GitHub's answer has no list of {key}")));
        };
        let mut rows = Vec::new();
        for row in list {
            match T::deserialize(row) {
                Ok(row) => rows.push(row),
                Err(error) => tracing::warn!("leaving out one of GitHub's {key}: {error}"),
            }
        }
        Ok(rows)
    }

    pub fn total(&self) -> Option<i64> {
        self.body.get("total_count")?.as_i64()
    }
}

pub async fn read_body(response: Response) -> Result<Bytes, Error> {
    let body = Limited::new(response.into_body(), MAX_PAGE_BYTES).collect();
    match tokio::time::timeout(PAGE_TIMEOUT, body).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) => {
            Err(Error::Transient(format!("GitHub's answer broke off: {}", root_cause(&*error))))
        }
        Err(_) => Err(Error::Transient("GitHub's answer took too long".into())),
    }
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The address of a list's next page.
pub fn next_link(headers: &HeaderMap) -> Option<String> {
    let mut links =
        header_text(headers, "link")?.split('<').filter_map(|link| link.split_once('>'));
    let (url, _) = links.find(|(_, parameters)| parameters.contains("rel=\"next\""))?;
    Some(url.to_owned())
}

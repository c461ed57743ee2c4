//! GitHub's REST API. octocrab authenticates and carries the requests; answers are read here,
//! since its own models drop fields that matter and refuse rows that GitHub really sends.

pub mod checks;
mod credentials;
mod download;
mod error;
mod limits;
pub mod sign_in;
pub mod wire;

use std::{sync::Mutex, time::Duration};

use chrono::Utc;
use foldhash::HashMap;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Limited, combinators::BoxBody};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

pub use self::{
    error::{Error, or_none},
    limits::Limits,
};
use super::{root_cause, storage::Storage};
use crate::{
    config::{Config, Secret},
    model::text::regex,
};

const MAX_PAGE_BYTES: usize = 64 * 1024 * 1024;
const MAX_PAGES: usize = 1000;
const MAX_REDIRECTS: usize = 5;
const PAGE_TIMEOUT: Duration = Duration::from_secs(120);

type Response = http::Response<BoxBody<bytes::Bytes, octocrab::Error>>;

pub struct GitHub {
    credentials: credentials::Credentials,
    /// The repository that each `/repositories/ID` in a link stands for.
    aliases: Mutex<HashMap<String, String>>,
    /// For other hosts. It has no token to leak.
    pub storage: Storage,
    base: Url,
    limits: Mutex<Limits>,
    /// GitHub asks for one request at a time. Downloads from its storage do not count.
    turn: tokio::sync::Mutex<()>,
}

pub struct Page {
    pub body: Value,
    pub etag: Option<String>,
    pub next_url: Option<String>,
}

impl GitHub {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        Ok(Self {
            credentials: credentials::Credentials::new(&config.github)?,
            aliases: Mutex::default(),
            storage: Storage::new(config.github.stall)?,
            base: config.github.api_url.clone(),
            limits: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        })
    }

    pub async fn token_for(&self, repository: &str) -> Result<Secret, Error> {
        Ok(self.credentials.of(repository).await?.token)
    }

    /// The repository that an address of the API is under. `from` is that of the answer which gave it.
    fn repository_of(&self, url: &str, from: Option<&str>) -> String {
        let mut aliases = self.aliases.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match regex!(r"/repos/([^/]+/[^/?]+)|/repositories/(\d+)").captures(url) {
            Some(parts) if let Some(id) = parts.get(2) => {
                aliases.extend(from.map(|name| (id.as_str().to_owned(), name.to_owned())));
                aliases.get(id.as_str()).cloned().unwrap_or_default()
            }
            parts => parts.map(|parts| parts[1].to_owned()).unwrap_or_default(),
        }
    }

    /// So that the links to later pages of its lists, which are stored, get its owner's token.
    pub fn remember_id(&self, repository: &str, id: i64) {
        self.repository_of(&format!("/repositories/{id}"), Some(repository));
    }

    /// The address of something that is no repository's.
    pub fn root_url(&self, path: &str) -> String {
        format!("{}{path}", self.base.as_str().trim_end_matches('/'))
    }

    /// The address of `path` under a repository.
    pub fn url(&self, repository: &str, path: &str) -> String {
        self.root_url(&format!("/repos/{repository}{path}"))
    }

    pub fn limits(&self) -> std::sync::MutexGuard<'_, Limits> {
        self.limits.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// `None` if the page still has this ETag.
    pub async fn page(&self, url: &str, etag: Option<&str>) -> Result<Option<Page>, Error> {
        let response = self.request(url, etag).await?;
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        if response.status().is_redirection() {
            return Err(Error::Refused(format!("{} leads away from the API's host", path_of(url))));
        }
        let etag = header_text(response.headers(), "etag").map(str::to_owned);
        let next_url = header_text(response.headers(), "link").and_then(next_link);
        if let Some(next) = &next_url {
            self.repository_of(next, Some(&self.repository_of(url, None)));
        }
        let body = serde_json::from_slice(&read_body(response).await?).map_err(|error| {
            Error::Transient(format!(
                "the answer to {} is no JSON ({error}); is GITHUB_API_URL right?",
                path_of(url)
            ))
        })?;
        Ok(Some(Page { body: wire::without_nul(body), etag, next_url }))
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, Error> {
        self.whole_page(url).await?.decode()
    }

    /// The rows of every page of a list.
    pub async fn all<T: wire::Row>(&self, url: &str) -> Result<Vec<T>, Error> {
        let (mut rows, mut next) = (Vec::new(), Some(url.to_owned()));
        for _ in 0..MAX_PAGES {
            let Some(url) = next else { return Ok(rows) };
            let page = self.whole_page(&url).await?;
            rows.extend(page.rows()?);
            next = page.next_url;
        }
        Err(Error::Refused(format!("{} has more than {MAX_PAGES} pages", path_of(url))))
    }

    /// Makes a comment at the address of a list of them, or with `is_new` false changes the one there.
    pub async fn write_comment(
        &self,
        url: &str,
        text: &str,
        is_new: bool,
    ) -> Result<wire::Comment, Error> {
        let (_turn, body) = (self.turn.lock().await, json!({"body": text}));
        if let Some(until) = self.limits().paused_until(Utc::now()) {
            return Err(Error::RateLimited { until });
        }
        let api = self.credentials.of(&self.repository_of(url, None)).await?.api;
        let sent = if is_new {
            api._post(url, Some(&body)).await
        } else {
            api._patch(url, Some(&body)).await
        };
        let response = sent.map_err(|error| Error::unreachable(self.base.as_str(), &error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        self.limits().observe(status, &headers, Utc::now());
        let answer = read_body(response).await?;
        serde_json::from_slice(&answer).ok().filter(|_| status.is_success()).ok_or_else(|| {
        let message = error::message_in(&answer);
        self.limits().refusal(status, &headers, &message, Utc::now()).unwrap_or_else(|| match status {
            StatusCode::FORBIDDEN => Error::Refused(format!("GitHub forbids comments ({message}). Give the token write access to Pull requests")),
            _ => Error::of_status(status, &path_of(url), &message),
        })
    })
    }

    async fn whole_page(&self, url: &str) -> Result<Page, Error> {
        self.page(url, None)
            .await?
            .ok_or_else(|| Error::Transient("304 to a request without an ETag".into()))
    }

    /// Follows redirects within the API, as for a renamed repository. One that leaves it is returned.
    async fn request(&self, url: &str, etag: Option<&str>) -> Result<Response, Error> {
        let mut headers = HeaderMap::new();
        headers.extend(
            etag.and_then(|etag| HeaderValue::from_str(etag).ok())
                .map(|etag| (header::IF_NONE_MATCH, etag)),
        );
        let mut url = Url::parse(url)
            .ok()
            .filter(|url| url.origin() == self.base.origin())
            .ok_or_else(|| {
                Error::Refused(
                    "a link leads away from the API's host, so it was not followed".into(),
                )
            })?;
        let api = self.credentials.of(&self.repository_of(url.as_str(), None)).await?.api;
        let _turn = self.turn.lock().await;
        for _ in 0..MAX_REDIRECTS {
            if let Some(until) = self.limits().paused_until(Utc::now()) {
                return Err(Error::RateLimited { until });
            }
            let sent = api._get_with_headers(url.as_str(), Some(headers.clone())).await;
            let response = sent.map_err(|error| Error::unreachable(self.base.as_str(), &error))?;
            let (status, answer_headers) = (response.status(), response.headers().clone());
            self.limits().observe(status, &answer_headers, Utc::now());
            if status.is_client_error() || status.is_server_error() {
                let message = error::message_in(&read_body(response).await.unwrap_or_default());
                let limited = self.limits().refusal(status, &answer_headers, &message, Utc::now());
                return Err(
                    limited.unwrap_or_else(|| Error::of_status(status, url.path(), &message))
                );
            }
            let location =
                header_text(&answer_headers, "location").and_then(|to| url.join(to).ok());
            match location.filter(|to| status.is_redirection() && self.is_api(status, to)) {
                Some(to) => url = to,
                None => return Ok(response),
            }
        }
        Err(Error::Refused(format!("{} redirects in a circle", url.path())))
    }

    /// Enterprise Server can keep its storage on the API's host, behind a temporary redirect.
    fn is_api(&self, status: StatusCode, url: &Url) -> bool {
        url.origin() == self.base.origin()
            && (status != StatusCode::FOUND || url.path().contains("/repositories/"))
    }
}

impl Page {
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&self.body)
            .map_err(|error| Error::Refused(format!("GitHub's answer cannot be read: {error}")))
    }

    /// A row that cannot be read is left out, so that it does not take the page with it.
    pub fn rows<T: wire::Row>(&self) -> Result<Vec<T>, Error> {
        let list = self.body.get(T::LIST_KEY).unwrap_or(&self.body).as_array();
        let list = list.ok_or_else(|| {
            Error::Refused(format!("GitHub's answer has no list of {}", T::LIST_KEY))
        })?;
        let warn = |error: &serde_json::Error| {
            tracing::warn!("leaving out one of GitHub's {}: {error}", T::LIST_KEY)
        };
        Ok(list.iter().filter_map(|row| T::deserialize(row).inspect_err(warn).ok()).collect())
    }

    pub fn total(&self) -> Option<i64> {
        self.body.get("total_count")?.as_i64()
    }
}

async fn read_body(response: Response) -> Result<bytes::Bytes, Error> {
    let body = Limited::new(response.into_body(), MAX_PAGE_BYTES).collect();
    match tokio::time::timeout(PAGE_TIMEOUT, body).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) => {
            Err(Error::Transient(format!("GitHub's answer broke off: {}", root_cause(&*error))))
        }
        Err(_) => Err(Error::Transient("GitHub's answer took too long".into())),
    }
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn next_link(links: &str) -> Option<String> {
    let next = links
        .split('<')
        .find_map(|link| link.split_once('>').filter(|(_, rest)| rest.contains("rel=\"next\"")));
    next.map(|(url, _)| url.to_owned())
}

fn path_of(url: &str) -> String {
    Url::parse(url).map(|url| url.path().to_owned()).unwrap_or_default()
}

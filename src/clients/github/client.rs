//! Sends requests with the right token, within the rate limits, and to the API's host alone.

use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::Utc;
use foldhash::HashMap;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use super::{
    answer::{Page, Response, header_text, next_link, read_body},
    connection::Credential,
    credentials::Credentials,
    error::{Error, lacks_permission, message_in},
    limits::Limits,
    wire,
};
use crate::{
    clients::{storage::Storage, transport::path_of},
    config::{Config, Secret},
    model::text::regex,
};

const MAX_PAGES: usize = 1000;
/// GitHub can fail on a full page of a large run's jobs each time, and yet give these.
const SMALLER_PAGES: [u32; 2] = [30, 10];
const MAX_REDIRECTS: usize = 5;

pub struct GitHub {
    credentials: Credentials,
    /// The repository that each `/repositories/ID` in a link stands for.
    aliases: Mutex<HashMap<String, String>>,
    /// For other hosts. It has no token to leak.
    pub storage: Storage,
    pub(super) base: Url,
    limits: Mutex<Limits>,
    /// GitHub asks for one request at a time. Downloads from its storage do not count.
    turn: tokio::sync::Mutex<()>,
}

impl GitHub {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        Ok(Self {
            credentials: Credentials::new(&config.github)?,
            aliases: Mutex::default(),
            storage: Storage::new(config.github.stall)?,
            base: config.github.api_url.clone(),
            limits: Mutex::new(Limits::keeping(config.github.reserve)),
            turn: tokio::sync::Mutex::default(),
        })
    }

    pub async fn token_for(&self, repository: &str) -> Result<Secret, Error> {
        Ok(self.credentials.of(repository).await?.token)
    }

    /// So that the links to later pages of its lists, which are stored, get its owner's token.
    pub fn remember_id(&self, repository: &str, id: i64) {
        self.aliases().insert(id.to_string(), repository.to_owned());
    }

    fn aliases(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.aliases.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The repository that an address of the API is under; empty if there is none.
    fn repository_of(&self, url: &str) -> String {
        match RepositoryRef::in_url(url) {
            Some(RepositoryRef::Name(name)) => name.to_owned(),
            Some(RepositoryRef::Id(id)) => self.aliases().get(id).cloned().unwrap_or_default(),
            None => String::new(),
        }
    }

    /// The address of something that is no repository's.
    pub fn root_url(&self, path: &str) -> String {
        format!("{}{path}", self.base.as_str().trim_end_matches('/'))
    }

    /// The address of `path` under a repository.
    pub fn url(&self, repository: &str, path: &str) -> String {
        self.root_url(&format!("/repos/{repository}{path}"))
    }

    pub fn limits(&self) -> MutexGuard<'_, Limits> {
        self.limits.lock().unwrap_or_else(PoisonError::into_inner)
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
        let next_url = next_link(response.headers());
        if let Some(RepositoryRef::Id(id)) = next_url.as_deref().and_then(RepositoryRef::in_url) {
            let repository = self.repository_of(url);
            self.aliases().insert(id.to_owned(), repository);
        }
        let bytes = read_body(response).await?;
        let body = serde_json::from_slice(&bytes).map_err(|error| {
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
        let mut answer = self.pages_from(url).await;
        for size in SMALLER_PAGES {
            if matches!(answer, Err(Error::TooSlow(_))) {
                let smaller = regex!(r"\bper_page=\d+").replace(url, format!("per_page={size}"));
                answer = self.pages_from(&smaller).await;
            }
        }
        answer
    }

    /// A 404 means that a thing has been deleted only if its repository can still be seen.
    pub async fn ensure_visible(&self, url: &str) -> Result<(), Error> {
        let repository = self.repository_of(url);
        let answer = self.whole_page(&self.url(&repository, "")).await;
        if let Err(Error::Missing { .. }) = answer {
            return Err(Error::NoRepository(repository));
        }
        answer.map(drop)
    }

    async fn pages_from<T: wire::Row>(&self, url: &str) -> Result<Vec<T>, Error> {
        let mut rows = Vec::new();
        let mut next = Some(url.to_owned());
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
        self.write(url, &json!({"body": text}), is_new, "comments").await
    }

    /// `url` is that of the repository's list of them.
    pub async fn open_pull(
        &self,
        url: &str,
        pull: &wire::NewPull<'_>,
    ) -> Result<wire::Numbered, Error> {
        self.write(url, &json!(pull), true, "new pull requests").await
    }

    /// `what` is for the message if GitHub forbids it.
    async fn write<T: DeserializeOwned>(
        &self,
        url: &str,
        body: &serde_json::Value,
        is_new: bool,
        what: &str,
    ) -> Result<T, Error> {
        let api = self.credentials.of(&self.repository_of(url)).await?.api;
        let _turn = self.turn.lock().await;
        self.ensure_not_paused()?;
        let sent = if is_new {
            api._post(url, Some(body)).await
        } else {
            api._patch(url, Some(body)).await
        };
        let response = self.observe(sent)?;
        let status = response.status();
        let headers = response.headers().clone();
        let answer = read_body(response).await?;
        if status.is_success()
            && let Ok(written) = serde_json::from_slice(&answer)
        {
            return Ok(written);
        }
        let message = message_in(&answer);
        if let Some(limited) = self.limits().refusal(status, &headers, &message, Utc::now()) {
            return Err(limited);
        }
        Err(match status {
            StatusCode::FORBIDDEN if lacks_permission(&message) => Error::Refused(format!(
                "GitHub forbids {what} ({message}). Give the token write access to Pull requests"
            )),
            _ => Error::of_status(status, &path_of(url), &message),
        })
    }

    async fn whole_page(&self, url: &str) -> Result<Page, Error> {
        self.page(url, None)
            .await?
            .ok_or_else(|| Error::Transient("304 to a request without an ETag".into()))
    }

    pub(super) async fn request(&self, url: &str, etag: Option<&str>) -> Result<Response, Error> {
        let mut headers = HeaderMap::new();
        if let Some(etag) = etag.and_then(|etag| HeaderValue::from_str(etag).ok()) {
            headers.insert(header::IF_NONE_MATCH, etag);
        }
        let Some(url) = Url::parse(url).ok().filter(|url| url.origin() == self.base.origin())
        else {
            let why = "a link leads away from the API's host, so it was not followed";
            return Err(Error::Refused(why.into()));
        };
        let repository = self.repository_of(url.as_str());
        loop {
            let credential = self.credentials.of(&repository).await?;
            let answer = self.follow(&credential, url.clone(), &headers).await;
            let Some(app) = self.credentials.app.as_ref().filter(|_| credential.is_of_app) else {
                return answer;
            };
            match answer {
                Err(Error::BadToken(_)) if app.recover(&credential).await => {}
                Err(Error::BadToken(message)) => return Err(Error::BadAppKey(message)),
                Err(missing @ Error::Missing { .. }) => {
                    // The repository may have been taken from the App.
                    app.forget(&repository).await;
                    return Err(missing);
                }
                other => return other,
            }
        }
    }

    /// Follows redirects within the API, as for a renamed repository. One that leaves it is returned.
    async fn follow(
        &self,
        credential: &Credential,
        mut url: Url,
        headers: &HeaderMap,
    ) -> Result<Response, Error> {
        let api = &credential.api;
        let _turn = self.turn.lock().await;
        for _ in 0..MAX_REDIRECTS {
            self.ensure_not_paused()?;
            let sent = api._get_with_headers(url.as_str(), Some(headers.clone())).await;
            let response = self.observe(sent)?;
            let status = response.status();
            if status.is_client_error() || status.is_server_error() {
                return Err(self.error_in(response, &url).await);
            }
            credential.note_accepted();
            let location = header_text(response.headers(), "location");
            match location.and_then(|to| url.join(to).ok()) {
                Some(to) if status.is_redirection() && self.is_api(status, &to) => url = to,
                _ => return Ok(response),
            }
        }
        Err(Error::Refused(format!("{} redirects in a circle", url.path())))
    }

    fn ensure_not_paused(&self) -> Result<(), Error> {
        self.limits().pause(Utc::now()).map_or(Ok(()), |pause| Err(Error::RateLimited(pause)))
    }

    /// Notes what an answer tells of the rate limits.
    fn observe(&self, sent: octocrab::Result<Response>) -> Result<Response, Error> {
        let response = sent.map_err(|error| Error::unreachable(self.base.as_str(), &error))?;
        self.limits().observe(response.status(), response.headers(), Utc::now());
        Ok(response)
    }

    async fn error_in(&self, response: Response, url: &Url) -> Error {
        let status = response.status();
        let headers = response.headers().clone();
        let body = read_body(response).await.unwrap_or_default();
        let message = message_in(&body);
        let limited = self.limits().refusal(status, &headers, &message, Utc::now());
        limited.unwrap_or_else(|| Error::of_status(status, url.path(), &message))
    }

    /// Enterprise Server can keep its storage on the API's host, behind a temporary redirect.
    fn is_api(&self, status: StatusCode, url: &Url) -> bool {
        url.origin() == self.base.origin()
            && (status != StatusCode::FOUND || url.path().contains("/repositories/"))
    }
}

/// How an address of the API names a repository. Links to later pages use its id.
enum RepositoryRef<'a> {
    Name(&'a str),
    Id(&'a str),
}

impl<'a> RepositoryRef<'a> {
    fn in_url(url: &'a str) -> Option<Self> {
        let parts =
            regex!(r"/repos/(?<name>[^/]+/[^/?]+)|/repositories/(?<id>\d+)").captures(url)?;
        match parts.name("name") {
            Some(name) => Some(Self::Name(name.as_str())),
            None => Some(Self::Id(parts.name("id")?.as_str())),
        }
    }
}

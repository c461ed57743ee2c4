//! Requests to Buildkite and Jenkins. Their clients build each address from the settings and never take
//! one from an answer, and a redirect is followed without the token. So that goes to one host only.

mod error;
mod pace;

use std::{
    fs::File,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use chrono::Utc;
use http::{HeaderValue, StatusCode, header};
use reqwest::Response;
use serde::de::DeserializeOwned;

pub use self::{
    error::{Error, Kind, or_none},
    pace::Pace,
};
use super::{
    storage::{self, MAX_DOWNLOAD_BYTES, Storage},
    transport::{http_client, root_cause},
};
use crate::{
    clients::transport::path_of,
    config::Config,
    model::{ProviderName, text::one_line},
};

/// For so long after a token was refused, it is not sent again.
const REST_OF_A_BAD_TOKEN: Duration = Duration::from_secs(60);

pub struct Api {
    service: ProviderName,
    authorization: Option<HeaderValue>,
    /// What to do about a token that is refused.
    advice: String,
    http: reqwest::Client,
    storage: Storage,
    pace: Mutex<Pace>,
    /// One request at a time waits for its headers, since they may tell the next one to wait. It holds
    /// the last refusal of the token.
    turn: tokio::sync::Mutex<Option<(Instant, Error)>>,
}

pub struct Page<T> {
    pub content: T,
    pub has_next: bool,
}

impl Api {
    pub fn new(
        config: &Config,
        service: ProviderName,
        authorization: Option<String>,
        advice: String,
    ) -> anyhow::Result<Self> {
        let authorization = authorization.map(HeaderValue::try_from).transpose();
        let mut authorization = authorization.map_err(|_| {
            anyhow::anyhow!("the token for {service} has characters that no token has")
        })?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        let stall = config.github.stall;
        Ok(Self {
            service,
            authorization,
            advice,
            http: http_client()
                .read_timeout(stall)
                .redirect(reqwest::redirect::Policy::none())
                .build()?,
            storage: Storage::new(stall)?,
            pace: Mutex::new(Pace::keeping(config.github.reserve)),
            turn: tokio::sync::Mutex::default(),
        })
    }

    pub fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a task of many requests, which would never end if each pause made it begin anew.
    pub async fn wait_for_quota(&self) {
        loop {
            let now = Utc::now();
            let Some(until) = self.pace().paused_until(now) else { return };
            tokio::time::sleep((until - now).to_std().unwrap_or_default()).await;
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, Error> {
        Ok(self.page(url).await?.content)
    }

    pub async fn page<T: DeserializeOwned>(&self, url: &str) -> Result<Page<T>, Error> {
        let answer = self.send(url).await?;
        if answer.status().is_redirection() {
            return Err(self.redirected(url));
        }
        let links = answer.headers().get_all(header::LINK).iter();
        let has_next =
            links.filter_map(|link| link.to_str().ok()).any(|link| link.contains("rel=\"next\""));
        let unreadable = |why: String| {
            let message =
                format!("{}'s answer to {} cannot be read: {why}", self.service, path_of(url));
            self.error(Kind::Transient, message)
        };
        let body = answer.bytes().await.map_err(|error| unreadable(root_cause(&error)))?;
        let content =
            serde_json::from_slice(&body).map_err(|error| unreadable(error.to_string()))?;
        Ok(Page { content, has_next })
    }

    pub async fn download(&self, url: &str) -> Result<File, Error> {
        let answer = self.send(url).await?;
        let mut file = storage::temporary_file()
            .map_err(|error| self.error(Kind::Transient, format!("{error:#}")))?;
        let saved = if answer.status().is_redirection() {
            let location = answer.headers().get(header::LOCATION).and_then(|to| to.to_str().ok());
            let location = location.and_then(|to| answer.url().join(to).ok());
            // Only Buildkite keeps files elsewhere. Jenkins redirects to its sign-in.
            let location = location.filter(|_| self.service == ProviderName::Buildkite);
            let location = location.ok_or_else(|| self.redirected(url))?;
            self.storage.download(location.as_str(), &mut file, MAX_DOWNLOAD_BYTES).await
        } else {
            storage::save(answer.bytes_stream(), &mut file, MAX_DOWNLOAD_BYTES).await
        };
        saved.map(|()| file).map_err(|error| Error::of_storage(self.service, &error))
    }

    /// Gives an answer that is a success or a redirect.
    async fn send(&self, url: &str) -> Result<Response, Error> {
        let mut refusal = self.turn.lock().await;
        if let Some((_, error)) =
            refusal.as_ref().filter(|(at, _)| at.elapsed() < REST_OF_A_BAD_TOKEN)
        {
            return Err(error.clone());
        }
        if self.pace().paused_until(Utc::now()).is_some() {
            return Err(self.error(Kind::RateLimited, self.pause_reason()));
        }
        let mut request = self.http.get(url);
        if let Some(authorization) = &self.authorization {
            request = request.header(header::AUTHORIZATION, authorization.clone());
        }
        let answer = request.send().await.map_err(|error| {
            let message = format!("cannot reach {}: {}", self.service, root_cause(&error));
            self.error(Kind::Transient, message)
        })?;
        let status = answer.status();
        self.pace().observe(status, answer.headers(), Utc::now());
        if status.is_success() || status.is_redirection() {
            return Ok(answer);
        }
        let error = self.error_of(status, url, &answer.bytes().await.unwrap_or_default());
        if error.kind == Kind::BadToken {
            *refusal = Some((Instant::now(), error.clone()));
        }
        Err(error)
    }

    pub fn pause_reason(&self) -> String {
        format!("{}'s rate limit allows no more requests for the moment", self.service)
    }

    fn error_of(&self, status: StatusCode, url: &str, body: &[u8]) -> Error {
        let Self { service, advice, .. } = self;
        let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let words = one_line(body["message"].as_str().unwrap_or_default());
        let told = format!("{} {words}", status.as_u16());
        let (told, path) = (told.trim_end(), path_of(url));
        let (kind, message) = match status.as_u16() {
            401 => (Kind::BadToken, format!("{service} refused the token ({told}). {advice}")),
            403 => (Kind::Forbidden, format!("{service} forbids {path} ({told}). {advice}")),
            404 | 410 => (Kind::Missing, format!("{service} has nothing at {path} ({told})")),
            429 => (Kind::RateLimited, self.pause_reason()),
            408 | 500.. => (Kind::Transient, format!("{service} failed on {path} ({told})")),
            _ => (Kind::Refused, format!("{service} refused {path} ({told})")),
        };
        self.error(kind, message)
    }

    fn redirected(&self, url: &str) -> Error {
        let Self { service, advice, .. } = self;
        let message = format!(
            "{service} redirects {}, perhaps to a sign-in. Check its address. {advice}",
            path_of(url)
        );
        self.error(Kind::Forbidden, message)
    }

    fn error(&self, kind: Kind, message: String) -> Error {
        Error { service: self.service, kind, message }
    }
}

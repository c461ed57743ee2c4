//! A GitHub on loopback, with the real one's paging, ETags, caps, quota and storage host, and beside
//! it Buildkite, Jenkins, a Jira of each kind and a chat.

mod api;
pub mod buildkite;
mod identity;
pub mod jenkins;
mod jira;
mod json;
mod json_checks;
mod quota;
mod storage;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use base64::Engine;
use futures_util::StreamExt;
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinSet};

pub use self::{json::workflow_id, quota::Quota};
use super::world::{JiraIssue, Repo};

/// The only personal token that it accepts.
pub const TOKEN: &str = "stand-in-token";

#[derive(Default)]
pub struct World {
    pub repos: Vec<Repo>,
    /// A public bucket's files, by their keys.
    pub bucket: BTreeMap<String, Vec<u8>>,
    pub buildkite: buildkite::Organisation,
    pub jenkins: Vec<jenkins::Build>,
    pub tickets: Vec<JiraIssue>,
    /// What was posted to `/chat`.
    pub messages: Vec<Value>,
    /// The person at the browser: each organisation or `organisation/team`, with the state of their membership.
    /// Any other text than GitHub's two states is the reason for a 403.
    pub memberships: BTreeMap<String, String>,
    /// The owners or single repositories that the App is installed on, and the proofs that it has sent.
    pub installed: Vec<String>,
    pub proofs: Vec<String>,
    /// How long a token that has been minted is refused at first.
    pub token_delay: Duration,
    /// The App's tokens, with the time at which each was minted.
    minted: BTreeMap<String, Instant>,
    pub quota: Quota,
    /// How long each answer of the API and of its storage takes.
    pub latency: Duration,
    /// A page with more jobs than this gets a 502.
    pub most_jobs_per_page: Option<usize>,
    pub faults: Vec<Fault>,
    pub requests: Vec<Seen>,
    api_url: String,
    storage_url: String,
}

impl World {
    fn take_fault(&mut self, uri: &str) -> Option<Fault> {
        let fault =
            self.faults.iter_mut().find(|fault| fault.times > 0 && uri.contains(&fault.on))?;
        fault.times -= 1;
        Some(fault.clone())
    }

    /// The answer to a request of the API that its token or the quota does not allow.
    fn refusal(&mut self, uri: &str, authorization: Option<&HeaderValue>) -> Option<Response> {
        let token = authorization.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let minted_at = token.and_then(|token| self.minted.get(token));
        let is_of_app = minted_at.is_some_and(|at| at.elapsed() >= self.token_delay);
        if token != Some(TOKEN) && !is_of_app {
            return Some(api::error(StatusCode::UNAUTHORIZED, "Bad credentials"));
        }
        let is_beyond_app = |repo: &Repo| {
            let root = format!("/repos/{}", repo.name);
            let is_asked_for = uri == root || uri.starts_with(&format!("{root}/"));
            is_asked_for && !self.has_app(&repo.name)
        };
        if is_of_app && self.repos.iter().any(is_beyond_app) {
            return Some(api::error(StatusCode::NOT_FOUND, "Not Found"));
        }
        let is_used_up = self.quota.is_used_up();
        is_used_up.then(|| api::error(StatusCode::FORBIDDEN, "API rate limit exceeded"))
    }

    fn has_app(&self, repository: &str) -> bool {
        let owner = repository.split('/').next().unwrap_or_default();
        self.installed.iter().any(|name| name == owner || name == repository)
    }

    /// Returns its place among the requests.
    fn record_request(&mut self, uri: String, had_token: bool) -> usize {
        self.requests.push(Seen { uri, had_token, status: 0, at: std::time::SystemTime::now() });
        self.requests.len() - 1
    }
}

/// An answer that takes the place of the right one, for the next requests whose path has `on` in it.
#[derive(Clone, Default)]
pub struct Fault {
    pub on: String,
    pub times: usize,
    pub delay: Duration,
    /// `None` gives the right answer, only late.
    pub status: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// The right answer stops after a few bytes, is silent for so long, and breaks off.
    pub breaks_after: Option<Duration>,
    /// The request takes effect, and only its answer is replaced, as by a proxy that gave up.
    pub is_done_anyway: bool,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub uri: String,
    pub had_token: bool,
    /// Zero until it has been answered.
    pub status: u16,
    pub at: std::time::SystemTime,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<World>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Serves until it is dropped.
pub struct StandIn {
    pub url: String,
    world: Shared,
    _servers: JoinSet<std::io::Result<()>>,
}

impl StandIn {
    pub async fn start(repos: Vec<Repo>) -> Result<Self> {
        let api = TcpListener::bind("127.0.0.1:0").await?;
        let storage = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", api.local_addr()?);
        let storage_url = format!("http://{}", storage.local_addr()?);
        let world = Shared(Arc::new(Mutex::new(World {
            repos,
            api_url: url.clone(),
            storage_url,
            ..World::default()
        })));
        let api_routes = api::routes()
            .merge(buildkite::routes())
            .merge(jenkins::routes())
            .merge(jira::routes())
            .merge(identity::routes())
            .route("/chat", axum::routing::post(receive))
            .route("/chat/{*rest}", axum::routing::post(receive));
        let mut servers = JoinSet::new();
        for (listener, routes) in [(api, api_routes), (storage, storage::routes())] {
            // Outside the routes, since it may change the address that they go by.
            let router = Router::new()
                .fallback_service(routes.with_state(world.clone()))
                .layer(middleware::from_fn_with_state(world.clone(), observe));
            servers.spawn(async move { axum::serve(listener, router).await });
        }
        Ok(Self { url, world, _servers: servers })
    }

    pub fn bucket_url(&self) -> String {
        format!("{}/bucket/", self.world().storage_url)
    }

    pub fn buildkite_url(&self) -> String {
        format!("{}/buildkite/v2", self.url)
    }

    pub fn jenkins_url(&self) -> String {
        format!("{}/jenkins", self.url)
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }
}

async fn observe(State(world): State<Shared>, mut request: Request, next: Next) -> Response {
    // As an Enterprise Server, or as the proxy in front of one.
    let uri = request
        .uri()
        .path_and_query()
        .map_or("", |whole| whole.as_str())
        .trim_start_matches("/api/v3")
        .to_owned();
    *request.uri_mut() = uri.parse().unwrap_or_default();
    let is_api = uri.starts_with("/repos") && !uri.ends_with("/installation");
    let token = request.headers().get(header::AUTHORIZATION).cloned();
    let fault = world.lock().take_fault(&uri).unwrap_or_default();
    let index = world.lock().record_request(uri.clone(), token.is_some());
    let delay = fault.delay + world.lock().latency;
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    let refusal = if is_api { world.lock().refusal(&uri, token.as_ref()) } else { None };
    let mut response = match fault.status.and_then(|status| StatusCode::from_u16(status).ok()) {
        Some(status) => {
            if fault.is_done_anyway {
                next.run(request).await;
            }
            (status, Body::from(fault.body)).into_response()
        }
        None if let Some(refusal) = refusal => refusal,
        None => next.run(request).await,
    };
    if let Some(silence) = fault.breaks_after {
        response = broken_body(silence).into_response();
    }
    let is_free = matches!(response.status(), StatusCode::NOT_MODIFIED | StatusCode::UNAUTHORIZED);
    let mut headers = if is_api { world.lock().quota.charge(is_free) } else { Vec::new() };
    headers.extend(fault.headers);
    for (name, value) in headers {
        if let Ok(value) = HeaderValue::from_str(&value) {
            response.headers_mut().insert(HeaderName::from_static(name), value);
        }
    }
    if let Some(seen) = world.lock().requests.get_mut(index) {
        seen.status = response.status().as_u16();
    }
    response
}

fn broken_body(silence: Duration) -> Body {
    let start = futures_util::stream::iter([Ok(&b"PK"[..])]);
    let end = futures_util::stream::once(async move {
        tokio::time::sleep(silence).await;
        Err(std::io::Error::other("cut"))
    });
    Body::from_stream(start.chain(end))
}

/// The user and the password of basic authentication, with a colon between them.
fn basic_credentials(headers: &http::HeaderMap) -> Option<String> {
    let encoded = headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Basic ")?;
    String::from_utf8(base64::prelude::BASE64_STANDARD.decode(encoded).ok()?).ok()
}

async fn receive(State(world): State<Shared>, axum::Json(message): axum::Json<Value>) {
    world.lock().messages.push(message);
}

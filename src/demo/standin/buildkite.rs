//! Buildkite's REST API under `/buildkite/v2`, with its paging, its rate limit and its redirects.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    response::{IntoResponse, Response},
    routing::get,
};
use bytes::Bytes;
use chrono::TimeDelta;
use http::{HeaderMap, StatusCode, header};
use serde_json::{Value, json};

use super::{Shared, TOKEN};
use crate::model::Time;

/// The real one refuses pages that lie too deep, too.
const DEEPEST_PAGE: usize = 12;

#[derive(Default)]
pub struct Organisation {
    pub builds: Vec<Build>,
    /// A user may make so many requests in each such time. By default there is no limit.
    pub limit: Option<(u32, Duration)>,
    /// Fewer than the real 100 make short lists take several pages.
    pub most_per_page: Option<usize>,
    /// Those that the token lacks.
    pub lacking_scopes: Vec<&'static str>,
    /// When the present time of the limit began, and how many requests it has had.
    window: Option<(Instant, u32)>,
}

#[derive(Clone, Default)]
pub struct Build {
    /// `ORG/SLUG`
    pub pipeline: String,
    pub number: i64,
    pub source: &'static str,
    pub branch: String,
    pub commit: String,
    /// Its number, and the branch that it is for.
    pub pull: Option<(i32, String)>,
    pub created_at: Time,
    /// `None` while it runs.
    pub finished_at: Option<Time>,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Default)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub queue: String,
    pub state: String,
    pub soft_failed: bool,
    pub exit_status: Option<i32>,
    /// Its index from 0, and their number.
    pub parallel: Option<(u32, u32)>,
    pub retried_in: Option<String>,
    pub started_at: Time,
    pub took: TimeDelta,
    pub log: Option<String>,
    /// Each with its path.
    pub artifacts: Vec<(String, Bytes)>,
}

impl Build {
    pub fn nightly(pipeline: &str, number: i64, created_at: Time) -> Self {
        Self {
            pipeline: pipeline.into(),
            number,
            source: "schedule",
            branch: "main".into(),
            commit: format!("{number:040x}"),
            created_at,
            finished_at: Some(created_at + TimeDelta::hours(1)),
            ..Self::default()
        }
    }

    fn id(&self) -> String {
        blake3::hash(format!("{} {}", self.pipeline, self.number).as_bytes()).to_hex()[..24]
            .to_owned()
    }

    pub fn add_job(&mut self, name: &str, queue: &str, state: &str) -> &mut Job {
        let job = Job {
            id: format!("{}-{}", self.id(), self.jobs.len()),
            name: name.into(),
            queue: queue.into(),
            state: state.into(),
            started_at: self.created_at + TimeDelta::minutes(5),
            took: TimeDelta::minutes(20),
            ..Job::default()
        };
        self.jobs.push_mut(job)
    }

    /// Adds another attempt at the last job.
    pub fn retry(&mut self, state: &str) -> &mut Job {
        let last = self.jobs.len() - 1;
        let Job { name, queue, parallel, started_at, took, .. } = self.jobs[last].clone();
        let again = self.add_job(&name, &queue, state);
        (again.parallel, again.started_at) = (parallel, started_at + took);
        self.jobs[last].retried_in = Some(again.id.clone());
        &mut self.jobs[last + 1]
    }

    fn to_json(&self, jobs: Option<Vec<Value>>) -> Value {
        let has_failed =
            |job: &Job| job.state == "failed" && !job.soft_failed && job.retried_in.is_none();
        let state = match self.finished_at {
            None => "running",
            Some(_) if self.jobs.iter().any(has_failed) => "failed",
            Some(_) => "passed",
        };
        let pull = self
            .pull
            .as_ref()
            .map(|(number, base)| json!({"id": number.to_string(), "base": base}));
        json!({
            "id": self.id(), "number": self.number, "state": state, "source": self.source,
            "branch": self.branch, "commit": self.commit, "message": "Full CI run", "pull_request": pull,
            "web_url": format!("https://buildkite.example/{}/builds/{}", self.pipeline, self.number),
            "created_at": self.created_at, "started_at": self.created_at, "finished_at": self.finished_at,
            "jobs": jobs,
        })
    }
}

impl Job {
    /// Gives it a log, stamped and grouped as an agent does.
    pub fn print(&mut self, text: &str) -> &mut Self {
        let stamp = format!("\x1b_bk;t={}\x07", self.started_at.timestamp_millis());
        let lines = ["~~~ Running commands"].into_iter().chain(text.lines());
        self.log = Some(lines.map(|line| format!("{stamp}{line}\r\n")).collect());
        self
    }

    fn to_json(&self) -> Value {
        let has_run = ["passed", "failed", "timed_out", "canceled"].contains(&self.state.as_str());
        json!({
            "id": self.id, "type": "script", "name": self.name, "state": self.state,
            "soft_failed": self.soft_failed, "exit_status": self.exit_status,
            "agent_query_rules": [format!("queue={}", self.queue)],
            "agent": has_run.then(|| json!({"name": format!("{}-agent", self.queue)})),
            "retried": self.retried_in.is_some(), "retried_in_job_id": self.retried_in,
            "parallel_group_index": self.parallel.map(|group| group.0),
            "parallel_group_total": self.parallel.map(|group| group.1),
            "web_url": format!("https://buildkite.example/jobs#{}", self.id),
            "started_at": has_run.then_some(self.started_at),
            "finished_at": has_run.then_some(self.started_at + self.took),
        })
    }

    fn artifacts(&self) -> impl Iterator<Item = (String, &String, &Bytes)> {
        (0..)
            .zip(&self.artifacts)
            .map(|(index, (path, body))| (format!("{}-{index}", self.id), path, body))
    }
}

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/buildkite/v2/{*path}", get(answer))
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"message": message}))).into_response()
}

async fn answer(
    State(world): State<Shared>,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    if headers.get(header::AUTHORIZATION).is_none_or(|sent| *sent != format!("Bearer {TOKEN}")) {
        return error(StatusCode::UNAUTHORIZED, "Authentication required");
    }
    let mut world = world.lock();
    let (is_allowed, limit_headers) = world.buildkite.charge();
    let answer = match is_allowed {
        true => world.buildkite.answer(&path, &query, &world.storage_url),
        false => {
            Some(error(StatusCode::TOO_MANY_REQUESTS, "You have exceeded your API rate limit"))
        }
    };
    (limit_headers, answer.unwrap_or_else(|| error(StatusCode::NOT_FOUND, "Not Found")))
        .into_response()
}

impl Organisation {
    pub(super) fn artifact(&self, id: &str) -> Option<Bytes> {
        let mut all = self.builds.iter().flat_map(|build| &build.jobs).flat_map(Job::artifacts);
        all.find(|artifact| artifact.0 == id).map(|artifact| artifact.2.clone())
    }

    /// Whether the request is within the limit, and the headers that tell of that.
    fn charge(&mut self) -> (bool, HeaderMap) {
        let mut headers = HeaderMap::new();
        let Some((allowed, length)) = self.limit else { return (true, headers) };
        self.window.take_if(|(began, _)| began.elapsed() >= length);
        let (began, used) = self.window.get_or_insert((Instant::now(), 0));
        *used += 1;
        headers.insert("ratelimit-user-limit", allowed.into());
        headers.insert("ratelimit-user-remaining", allowed.saturating_sub(*used).into());
        headers.insert(
            "ratelimit-user-reset",
            length.saturating_sub(began.elapsed()).as_secs().into(),
        );
        (*used <= allowed, headers)
    }

    fn answer(
        &self,
        path: &str,
        query: &HashMap<String, String>,
        storage: &str,
    ) -> Option<Response> {
        let has_scope = |scope: &&str| !self.lacking_scopes.contains(scope);
        let parts = Vec::from_iter(path.split('/'));
        let (pipeline, rest) = match parts[..] {
            ["access-token"] => {
                let scopes = ["read_builds", "read_build_logs", "read_artifacts"].into_iter();
                return Some(
                    Json(json!({"scopes": Vec::from_iter(scopes.filter(has_scope))}))
                        .into_response(),
                );
            }
            ["organizations", name, "pipelines", slug, "builds", ref rest @ ..] => {
                (format!("{name}/{slug}"), rest)
            }
            _ => return None,
        };
        let mut builds =
            Vec::from_iter(self.builds.iter().filter(|build| build.pipeline == pipeline));
        builds.sort_by_key(|build| std::cmp::Reverse(build.created_at));
        let Some((number, rest)) = rest.split_first() else {
            return (!builds.is_empty()).then(|| self.list(&builds, query));
        };
        let build = builds.iter().find(|build| build.number.to_string() == *number)?;
        Some(match *rest {
            [] => {
                let is_shown = |job: &&Job| {
                    job.retried_in.is_none() || query.contains_key("include_retried_jobs")
                };
                let mut jobs = Vec::from_iter(build.jobs.iter().filter(is_shown).map(Job::to_json));
                jobs.push(json!({"id": "wait", "type": "waiter"}));
                Json(build.to_json(Some(jobs))).into_response()
            }
            ["artifacts"] | [_, _, "artifacts", ..] if !has_scope(&"read_artifacts") => {
                lacks_scope()
            }
            ["artifacts"] => {
                let of_job = |job: &'_ Job| {
                    Vec::from_iter(job.artifacts().map(|(id, path, body)| {
                        json!({"id": id, "job_id": job.id, "path": path, "state": "finished", "file_size": body.len()})
                    }))
                };
                self.page(build.jobs.iter().flat_map(of_job).collect(), query)
            }
            ["jobs", _, "artifacts", id, "download"] => {
                let location = format!("{storage}/buildkite-artifacts/{id}");
                (StatusCode::FOUND, [(header::LOCATION, location)]).into_response()
            }
            ["jobs", _, "log.txt"] if !has_scope(&"read_build_logs") => lacks_scope(),
            ["jobs", id, "log.txt"] => {
                build.jobs.iter().find(|job| job.id == id)?.log.clone()?.into_response()
            }
            _ => return None,
        })
    }

    fn list(&self, builds: &[&Build], query: &HashMap<String, String>) -> Response {
        let time = |name: &str| query.get(name)?.parse::<Time>().ok();
        let fits = |build: &&&Build| {
            Some(build.created_at) >= time("created_from")
                && build.finished_at >= time("finished_from")
                && time("created_to").is_none_or(|to| build.created_at < to)
        };
        self.page(builds.iter().filter(fits).map(|build| build.to_json(None)).collect(), query)
    }

    fn page(&self, rows: Vec<Value>, query: &HashMap<String, String>) -> Response {
        let number = |name: &str| query.get(name)?.parse::<usize>().ok();
        let size = number("per_page").unwrap_or(30).min(self.most_per_page.unwrap_or(100));
        let page = number("page").unwrap_or(1).max(1);
        if page > DEEPEST_PAGE {
            return error(StatusCode::BAD_REQUEST, "Listing builds this deep is not supported");
        }
        let next = (rows.len() > page * size)
            .then(|| [(header::LINK, format!("<?page={}>; rel=\"next\"", page + 1))]);
        (next, Json(Vec::from_iter(rows.into_iter().skip((page - 1) * size).take(size))))
            .into_response()
    }
}

fn lacks_scope() -> Response {
    error(StatusCode::FORBIDDEN, "Your access token doesn't have the scope for this")
}

//! A Jenkins site under `/jenkins`, which takes any user who has the stand-in's token.

use std::collections::HashMap;

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::{Shared, TOKEN, basic_credentials};
use crate::model::{Time, text::regex};

/// A job's `builds` has no more than this.
const NEWEST_BUILDS: usize = 100;

#[derive(Clone, Default)]
pub struct Build {
    /// Such as `job/folder/job/name`.
    pub job: String,
    pub number: i64,
    /// `None` while it runs.
    pub result: Option<&'static str>,
    pub at: Time,
    pub is_scheduled: bool,
    /// The repository, branch and commit that it checked out.
    pub checkout: Option<[String; 3]>,
    /// The `suites` of its test report.
    pub suites: Option<Vec<Value>>,
    pub console: String,
}

impl Build {
    pub fn new(job: &str, number: i64, result: &'static str, at: Time) -> Self {
        Self { job: job.into(), number, result: Some(result), at, ..Self::default() }
    }

    fn to_json(&self) -> Value {
        let cause = if self.is_scheduled { "Started by timer" } else { "Branch event" };
        let checkout = |[repository, branch, commit]: [&str; 3]| {
            json!({
                "remoteUrls": [format!("https://github.example/{repository}.git")],
                "lastBuiltRevision": {"SHA1": commit, "branch": [{"name": format!("origin/{branch}")}]},
            })
        };
        let own = self.checkout.as_ref().map(|own| checkout(own.each_ref().map(String::as_str)));
        let library = checkout(["acme/jenkins-library", "stable", "11b"]);
        json!({
            "number": self.number, "building": self.result.is_none(), "result": self.result,
            "timestamp": self.at.timestamp_millis(), "duration": if self.result.is_some() { 3_600_000 } else { 0 },
            "actions": [{"causes": [{"shortDescription": cause}]}, {}, library, own],
        })
    }

    fn test_report(&self) -> Option<Value> {
        let suites = self.suites.as_ref()?;
        let cases = suites.iter().flat_map(|suite| suite["cases"].as_array()).flatten();
        let failed =
            cases.filter(|case| case["status"] == "FAILED" || case["status"] == "REGRESSION");
        Some(
            json!({"_class": "hudson.tasks.junit.TestResult", "failCount": failed.count(), "suites": suites}),
        )
    }
}

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/jenkins/{*path}", get(answer))
}

async fn answer(
    State(world): State<Shared>,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    let page = |status: StatusCode| {
        (status, format!("<html><title>{status}</title></html>")).into_response()
    };
    match basic_credentials(&headers) {
        None => return page(StatusCode::FORBIDDEN),
        Some(pair) if !pair.ends_with(&format!(":{TOKEN}")) => {
            return page(StatusCode::UNAUTHORIZED);
        }
        Some(_) => {}
    }
    let tree = query.get("tree").map_or("", String::as_str);
    find(&world.lock().jenkins, &path, tree).unwrap_or_else(|| page(StatusCode::NOT_FOUND))
}

fn find(builds: &[Build], path: &str, tree: &str) -> Option<Response> {
    if path == "api/json" {
        return Some(Json(json!({"mode": "NORMAL"})).into_response());
    }
    for build in builds {
        match path.strip_prefix(&format!("{}/{}/", build.job, build.number)) {
            Some("api/json") => return Some(Json(build.to_json()).into_response()),
            Some("testReport/api/json") => return Some(Json(build.test_report()?).into_response()),
            Some("consoleText") => return Some(build.console.clone().into_response()),
            _ => {}
        }
    }
    Some(Json(job(builds, path.strip_suffix("/api/json")?, tree)?).into_response())
}

fn job(all: &[Build], path: &str, tree: &str) -> Option<Value> {
    let inside = format!("{path}/job/");
    let inner = all.iter().filter_map(|build| build.job.strip_prefix(&inside));
    let inner = std::collections::BTreeSet::from_iter(inner);
    if !inner.is_empty() {
        return Some(
            json!({"jobs": Vec::from_iter(inner.iter().map(|name| json!({"name": name})))}),
        );
    }
    let mut builds = Vec::from_iter(all.iter().filter(|build| build.job == path));
    builds.sort_by_key(|build| -build.number);
    let (key, from, to) = match regex!(r"^allBuilds.*\{(\d+),(\d+)\}$").captures(tree) {
        Some(range) => ("allBuilds", range[1].parse().ok()?, range[2].parse().ok()?),
        None => ("builds", 0, NEWEST_BUILDS),
    };
    let listed = Vec::from_iter(builds.iter().take(to).skip(from).map(|build| build.to_json()));
    (!builds.is_empty()).then(|| json!({key: listed}))
}

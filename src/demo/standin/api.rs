//! The stand-in's routes.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use super::{
    Shared, World,
    json::{Objects, workflow_id},
};
use crate::{
    demo::{
        git_history,
        world::{Issue, Pull, Repo, Run},
    },
    model::Time,
};

const RESULT_CAP: usize = 1000;
/// A comment's id tells its pull request and its place there.
const COMMENTS_PER_PULL: usize = 1000;

pub fn routes() -> Router<Shared> {
    Router::new().fallback(get(answer).post(write).patch(write))
}

pub fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"message": message, "status": status.as_str()}))).into_response()
}

async fn answer(
    State(world): State<Shared>,
    uri: Uri,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    let world = world.lock();
    let parts: Vec<&str> = uri.path().split('/').skip(1).collect();
    let find = |is_it: &dyn Fn(&Repo) -> bool| world.repos.iter().find(|repo| is_it(repo));
    let (repo, rest) = match parts.as_slice() {
        ["repositories", id, rest @ ..] => (find(&|repo| repo.id.to_string() == *id), rest),
        ["repos", owner, name, rest @ ..] => {
            let name = format!("{owner}/{name}");
            if let Some(renamed) = find(&|repo| repo.former_name.as_ref() == Some(&name)) {
                let tail = uri.to_string().replacen(&format!("/repos/{name}"), "", 1);
                return redirect(
                    StatusCode::MOVED_PERMANENTLY,
                    format!("{}/repositories/{}{tail}", world.api_url, renamed.id),
                );
            }
            (find(&|repo| repo.name.eq_ignore_ascii_case(&name)), rest)
        }
        // Where the demo's links to jobs, pull requests and tickets lead.
        _ => {
            return format!(
                "Sample data. With real sources, this link leads to {} on GitHub or Jira.\n",
                uri.path()
            )
            .into_response();
        }
    };
    let call =
        repo.map(|repo| Call { world: &world, repo, rest, query: &query, headers: &headers });
    call.and_then(|call| call.answer()).unwrap_or_else(|| error(StatusCode::NOT_FOUND, "Not Found"))
}

async fn write(State(world): State<Shared>, uri: Uri, Json(body): Json<Value>) -> Response {
    if let Some(name) =
        uri.path().strip_prefix("/repos/").and_then(|rest| rest.strip_suffix("/pulls"))
    {
        return match open_pull(&mut world.lock(), name, &body) {
            Some(number) => (StatusCode::CREATED, Json(json!({"number": number}))).into_response(),
            None => error(StatusCode::UNPROCESSABLE_ENTITY, "Validation Failed"),
        };
    }
    let text = body["body"].as_str().unwrap_or_default();
    match write_comment(&mut world.lock(), uri.path(), text) {
        Some(id) => Json(json!({"id": id, "body": text})).into_response(),
        None => error(StatusCode::NOT_FOUND, "Not Found"),
    }
}

/// Its branch must have been pushed. Returns its number.
fn open_pull(world: &mut World, name: &str, body: &Value) -> Option<i32> {
    let repo = world.repos.iter_mut().find(|repo| repo.name == name)?;
    let text = |field: &str| body[field].as_str().map(str::to_owned);
    let head_branch = text("head")?;
    let number = repo.pulls.iter().map(|pull| pull.number).max().unwrap_or(0) + 1;
    repo.pulls.push(Pull {
        number,
        title: text("title")?,
        body: text("body"),
        base: text("base")?,
        head_sha: git_history::head_of(&repo.clone_url, &head_branch)?,
        head_branch,
        is_draft: body["draft"] == true,
        updated_at: chrono::Utc::now(),
        ..Pull::default()
    });
    Some(number)
}

/// Makes or changes a comment, and returns its id.
fn write_comment(world: &mut World, path: &str, text: &str) -> Option<usize> {
    let parts: Vec<&str> = path.split('/').collect();
    let ["", "repos", owner, name, "issues", rest @ ..] = parts.as_slice() else { return None };
    let (number, known_id) = match rest {
        ["comments", id] => {
            let id: usize = id.parse().ok()?;
            (id / COMMENTS_PER_PULL, Some(id))
        }
        [number, "comments"] => (number.parse().ok()?, None),
        _ => return None,
    };
    let repo = world.repos.iter_mut().find(|repo| repo.name == format!("{owner}/{name}"))?;
    let comments = &mut repo.pulls.iter_mut().find(|pull| pull.number as usize == number)?.comments;
    match known_id {
        Some(id) => *comments.get_mut(id % COMMENTS_PER_PULL)? = text.to_owned(),
        None => comments.push(text.to_owned()),
    }
    Some(known_id.unwrap_or(number * COMMENTS_PER_PULL + comments.len() - 1))
}

fn redirect(status: StatusCode, to: String) -> Response {
    (status, [(header::LOCATION, to)]).into_response()
}

struct Call<'a> {
    world: &'a World,
    repo: &'a Repo,
    /// The path after the repository's.
    rest: &'a [&'a str],
    query: &'a BTreeMap<String, String>,
    headers: &'a HeaderMap,
}

impl Call<'_> {
    fn answer(&self) -> Option<Response> {
        let objects = Objects { url: &self.world.api_url, repo: self.repo };
        match self.rest {
            [] => Some(self.respond(&objects.repository(), None)),
            ["actions", path @ ..] => self.actions(&objects, path),
            ["commits", path @ ..] => self.commits(&objects, path),
            ["compare", range] => Some(self.respond(&objects.comparison(range)?, None)),
            ["pulls", path @ ..] => self.pulls(&objects, path),
            ["issues", path @ ..] => self.issues(&objects, path),
            _ => None,
        }
    }

    fn actions(&self, objects: &Objects<'_>, path: &[&str]) -> Option<Response> {
        Some(match *path {
            ["runs"] => self.runs(objects, None),
            ["runs", id] => self.respond(&objects.run(self.run(id)?), None),
            ["runs", id, "jobs"] => {
                let run = self.run(id)?;
                let jobs =
                    run.jobs.iter().filter(|job| self.wants_all() || job.attempt == run.attempt);
                let jobs: Vec<_> = jobs.collect();
                let on_page = jobs.len().min(self.page_size());
                if self.world.most_jobs_per_page.is_some_and(|most| on_page > most) {
                    return Some(error(StatusCode::BAD_GATEWAY, "Server Error"));
                }
                self.list(Some("jobs"), &jobs, jobs.len(), |job| objects.job(run, job))
            }
            ["runs", id, "artifacts"] => {
                let all = &self.run(id)?.artifacts;
                self.list(Some("artifacts"), all, all.len(), |artifact| objects.artifact(artifact))
            }
            ["workflows"] => {
                let all = self.workflows();
                self.list(Some("workflows"), &all, all.len(), |name| objects.workflow(name))
            }
            ["workflows", id, "runs"] => {
                let workflow = self
                    .workflows()
                    .into_iter()
                    .find(|name| Ok(workflow_id(name)) == id.parse())?;
                self.runs(objects, Some(workflow))
            }
            ["jobs", id, "logs"] => {
                let mut jobs = self.repo.runs.iter().flat_map(|run| &run.jobs);
                jobs.find(|job| Ok(job.id) == id.parse())?.log.as_ref()?;
                self.redirect_to_storage("logs", id)
            }
            ["artifacts", id, "zip"] => {
                let mut artifacts = self.repo.runs.iter().flat_map(|run| &run.artifacts);
                let artifact = artifacts.find(|artifact| Ok(artifact.id) == id.parse())?;
                if artifact.expired {
                    error(StatusCode::GONE, "Artifact has expired")
                } else {
                    self.redirect_to_storage("blobs", id)
                }
            }
            _ => return None,
        })
    }

    fn commits(&self, objects: &Objects<'_>, path: &[&str]) -> Option<Response> {
        Some(match *path {
            [] => {
                let since = self.query.get("since").and_then(|since| since.parse::<Time>().ok());
                let until = self.query.get("until").and_then(|until| until.parse::<Time>().ok());
                let branch = self.query.get("sha").unwrap_or(&self.repo.default_branch);
                let commits = self.repo.commits.iter().filter(|commit| {
                    commit.branch == *branch
                        && Some(commit.at) >= since
                        && until.is_none_or(|until| commit.at <= until)
                });
                let newest_first: Vec<_> = commits.rev().collect();
                self.list(None, &newest_first, 0, |commit| objects.branch_commit(commit))
            }
            [sha] => {
                let commit = self.repo.commits.iter().find(|commit| commit.sha == sha)?;
                self.respond(&objects.commit_with_files(commit), None)
            }
            [sha, "check-runs"] => {
                let checks = objects.check_runs(sha, self.wants_all());
                self.list(Some("check_runs"), &checks, checks.len(), Value::clone)
            }
            [sha, "statuses"] => {
                let statuses: Vec<_> =
                    self.repo.statuses.iter().rev().filter(|status| status.sha == sha).collect();
                self.list(None, &statuses, 0, |status| objects.status(status))
            }
            [sha, "pulls"] => {
                let brought_it = |pull: &&Pull| pull.merge_sha.as_deref() == Some(sha);
                let pulls: Vec<_> = self.repo.pulls.iter().filter(brought_it).collect();
                self.list(None, &pulls, 0, |pull| objects.pull(pull))
            }
            _ => return None,
        })
    }

    fn pulls(&self, objects: &Objects<'_>, path: &[&str]) -> Option<Response> {
        Some(match *path {
            [] => {
                let head = self.query.get("head").and_then(|head| head.split_once(':'));
                let is_wanted =
                    |pull: &&Pull| head.is_none_or(|(_, branch)| branch == pull.head_branch);
                let mut pulls: Vec<_> = self.repo.pulls.iter().filter(is_wanted).collect();
                pulls.sort_by_key(|pull| Reverse(pull.updated_at));
                self.list(None, &pulls, 0, |pull| objects.pull(pull))
            }
            [number] => self.respond(&objects.pull(self.pull(number)?), None),
            [number, "commits"] => {
                let messages = &self.pull(number)?.commit_messages;
                self.list(None, messages, 0, |text| objects.commit(text))
            }
            _ => return None,
        })
    }

    fn issues(&self, objects: &Objects<'_>, path: &[&str]) -> Option<Response> {
        Some(match *path {
            [] => {
                let is_wanted = |issue: &&Issue| {
                    issue.closed_at.is_none()
                        && self.query.get("labels").is_none_or(|label| *label == issue.label)
                };
                let issues: Vec<_> = self.repo.issues.iter().filter(is_wanted).collect();
                self.list(None, &issues, 0, |issue| objects.issue(issue))
            }
            [number] => {
                let issue =
                    self.repo.issues.iter().find(|issue| Ok(issue.number) == number.parse())?;
                self.respond(&objects.issue(issue), None)
            }
            [number, "comments"] => {
                let pull = self.pull(number)?;
                let first_id = pull.number as usize * COMMENTS_PER_PULL;
                let comments: Vec<_> = (first_id..).zip(&pull.comments).collect();
                self.list(None, &comments, 0, |(id, text)| objects.comment(*id, text))
            }
            _ => return None,
        })
    }

    fn run(&self, id: &str) -> Option<&Run> {
        self.repo.runs.iter().find(|run| Ok(run.id) == id.parse())
    }

    fn pull(&self, number: &str) -> Option<&Pull> {
        self.repo.pulls.iter().find(|pull| Ok(pull.number) == number.parse())
    }

    /// Whether earlier attempts are asked for too.
    fn wants_all(&self) -> bool {
        self.query.get("filter").is_some_and(|filter| filter == "all")
    }

    fn redirect_to_storage(&self, folder: &str, id: &str) -> Response {
        let storage = &self.world.storage_url;
        redirect(StatusCode::FOUND, format!("{storage}/{folder}/{id}?sig=signature"))
    }

    fn workflows(&self) -> Vec<&str> {
        let names: BTreeSet<&str> =
            self.repo.runs.iter().map(|run| run.workflow.as_str()).collect();
        names.into_iter().collect()
    }

    fn runs(&self, objects: &Objects<'_>, workflow: Option<&str>) -> Response {
        let range = self.query.get("created").and_then(|range| {
            let (from, to) = range.split_once("..")?;
            Some(from.parse::<Time>().ok()?.timestamp()..=to.parse::<Time>().ok()?.timestamp())
        });
        let in_range =
            |at: Time| range.as_ref().is_none_or(|range| range.contains(&at.timestamp()));
        let mut runs: Vec<_> = self
            .repo
            .runs
            .iter()
            .filter(|run| {
                in_range(run.created_at) && workflow.is_none_or(|name| name == run.workflow)
            })
            .collect();
        runs.sort_by_key(|run| Reverse((run.created_at, run.id)));
        let total = runs.len();
        runs.truncate(if range.is_some() { RESULT_CAP } else { total });
        self.list(Some("workflow_runs"), &runs, total, |run| objects.run(run))
    }

    fn number(&self, parameter: &str) -> Option<usize> {
        self.query.get(parameter)?.parse().ok()
    }

    fn page_size(&self) -> usize {
        self.number("per_page").unwrap_or(30).clamp(1, 100)
    }

    fn list<T>(
        &self,
        key: Option<&str>,
        rows: &[T],
        total: usize,
        to_json: impl Fn(&T) -> Value,
    ) -> Response {
        let size = self.page_size();
        let page = self.number("page").unwrap_or(1).max(1);
        let items: Value =
            rows.chunks(size).nth(page - 1).unwrap_or_default().iter().map(to_json).collect();
        let next = (page.saturating_mul(size) < rows.len()).then(|| {
            let mut query = self.query.clone();
            query.insert("page".into(), (page + 1).to_string());
            let query =
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            format!(
                "<{}/repositories/{}/{}?{query}>; rel=\"next\"",
                self.world.api_url,
                self.repo.id,
                self.rest.join("/")
            )
        });
        let body = match key {
            Some(key) => json!({"total_count": total, key: items}),
            None => items,
        };
        self.respond(&body, next)
    }

    fn respond(&self, body: &Value, link: Option<String>) -> Response {
        let body = body.to_string();
        let etag = format!("W/\"{}\"", blake3::hash(body.as_bytes()));
        if self.headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == etag) {
            return (StatusCode::NOT_MODIFIED, [(header::ETAG, etag)]).into_response();
        }
        let headers = [(header::ETAG, etag), (header::CONTENT_TYPE, "application/json".to_owned())];
        (headers, link.map(|link| [(header::LINK, link)]), body).into_response()
    }
}

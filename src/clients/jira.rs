//! Jira Cloud and Data Center.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::DateTime;
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};

use super::transport::{http_client, root_cause};
use crate::{
    config::{JiraSite, Secret},
    model::{
        TicketState,
        text::{cut, regex},
    },
};

const FIELDS: [&str; 7] =
    ["summary", "status", "resolution", "resolutiondate", "assignee", "priority", "fixVersions"];
pub const KEYS_PER_REQUEST: usize = 100;
const MAX_SUMMARY_CHARS: usize = 250;
const MAX_TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Jira<'a> {
    site: &'a JiraSite,
    client: reqwest::Client,
    is_cloud: bool,
}

impl<'a> Jira<'a> {
    /// Asks who the token is of, since Cloud answers other calls with an expired one as if all were well.
    pub async fn connect(site: &'a JiraSite) -> Result<Self> {
        let client = http_client()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_secs(60))
            .build()?;
        let mut jira = Self { site, client, is_cloud: false };
        let user = jira.call(Method::GET, "2/myself", None).await?;
        ensure!(user.is_some(), "{} is no Jira; check its url", site.url);
        let info = jira.call(Method::GET, "2/serverInfo", None).await?;
        jira.is_cloud = info.is_some_and(|info| info["deploymentType"] == "Cloud");
        Ok(jira)
    }

    pub fn kind(&self) -> &'static str {
        if self.is_cloud { "Jira Cloud" } else { "Jira Data Center" }
    }

    /// Each key's state, or `None` for one that does not exist or is hidden from the token.
    pub async fn states(&self, keys: &[String]) -> Result<Vec<Option<TicketState>>> {
        ensure!(
            keys.iter().all(|key| regex!(r"^[A-Z][A-Z0-9_]*-[0-9]+$").is_match(key)),
            "a key is not written as Jira's are"
        );
        let found = self.search(keys).await?;
        let mut states = Vec::new();
        for key in keys {
            // A moved issue comes under its new key, with nothing to say which was asked for.
            let issue = match found.iter().find(|issue| issue["key"] == *key) {
                Some(issue) => Some(issue.clone()),
                None => self.issue(key).await?,
            };
            states.push(issue.map(|issue| state_of(key, &issue)));
        }
        Ok(states)
    }

    async fn search(&self, keys: &[String]) -> Result<Vec<Value>> {
        let answer = if self.is_cloud {
            let body = json!({"issueIdsOrKeys": keys, "fields": FIELDS});
            self.call(Method::POST, "3/issue/bulkfetch", Some(body)).await?
        } else {
            let body = json!({
                "jql": format!("key in (\"{}\")", keys.join("\",\"")),
                "fields": FIELDS,
                "maxResults": keys.len(),
                "validateQuery": false,
            });
            self.call(Method::POST, "2/search", Some(body)).await?
        };
        Ok(answer.unwrap_or_default()["issues"].as_array().cloned().unwrap_or_default())
    }

    async fn issue(&self, key: &str) -> Result<Option<Value>> {
        let version = if self.is_cloud { 3 } else { 2 };
        let path = format!("{version}/issue/{key}?fields={}", FIELDS.join(","));
        self.call(Method::GET, &path, None).await
    }

    /// Returns the new key. Version 2 of the API takes plain text on both kinds of Jira.
    pub async fn create(&self, summary: &str, description: &str) -> Result<String> {
        let one_line = summary.split_whitespace().collect::<Vec<_>>().join(" ");
        let body = json!({"fields": {
            "project": {"key": self.site.project},
            "issuetype": {"name": self.site.issue_type.as_deref().unwrap_or("Bug")},
            "summary": one_line.chars().take(MAX_SUMMARY_CHARS).collect::<String>(),
            "description": as_plain_text(description),
        }});
        let answer = self.call(Method::POST, "2/issue", Some(body)).await?.unwrap_or_default();
        answer["key"].as_str().map(str::to_owned).context("Jira named no key for the new ticket")
    }

    /// `None` for 404.
    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Option<Value>> {
        let name = &self.site.url;
        for attempt in 1..=MAX_TRIES {
            let answer = self.send(method.clone(), path, body.as_ref()).await?;
            ensure!(
                !refuses_token(&answer),
                "{name} refused the token, which may have expired. Cloud also needs `email`"
            );
            let Some(wait) = asked_wait(&answer, attempt) else { return self.read(answer).await };
            if wait > LONGEST_WAIT || attempt == MAX_TRIES {
                break;
            }
            tokio::time::sleep(wait.mul_f32(1.0 + fastrand::f32() / 4.0)).await;
        }
        bail!("{name} asks to slow down; it is asked again later")
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Response> {
        let site = self.site;
        let root = site.api_url.as_ref().unwrap_or(&site.url).trim_end_matches('/');
        let token = site.token.as_ref().map_or("", Secret::expose);
        let mut request = self
            .client
            .request(method, format!("{root}/rest/api/{path}"))
            .header("accept", "application/json");
        request = match &site.email {
            Some(email) => request.basic_auth(email, Some(token)),
            None => request.bearer_auth(token),
        };
        if let Some(body) = body {
            request = request.json(body);
        }
        let sent = request.send().await;
        sent.map_err(|error| anyhow!("cannot reach {}: {}", site.url, root_cause(&error)))
    }

    async fn read(&self, answer: Response) -> Result<Option<Value>> {
        let name = &self.site.url;
        let status = answer.status().as_u16();
        match (status, answer.json::<Value>().await) {
            (404, _) => Ok(None),
            (200..300, Ok(body)) => Ok(Some(body)),
            (200..400, _) => {
                bail!(
                    "{name} answered with a page, not with JSON; a sign-in may stand in front of it"
                )
            }
            (_, body) => {
                bail!("{name} answered {status} {}", complaints(&body.unwrap_or_default()))
            }
        }
    }
}

fn header<'a>(answer: &'a Response, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

fn refuses_token(answer: &Response) -> bool {
    let reason = header(answer, "x-seraph-loginreason").unwrap_or_default();
    answer.status() == StatusCode::UNAUTHORIZED
        || reason.contains("FAILED")
        || reason.contains("DENIED")
}

/// How long to wait, if the answer means "slow down".
fn asked_wait(answer: &Response, attempt: u32) -> Option<Duration> {
    let named = header(answer, "retry-after").and_then(|seconds| seconds.parse::<u64>().ok());
    let seconds = match answer.status() {
        StatusCode::TOO_MANY_REQUESTS => named.unwrap_or(1 << (attempt - 1)),
        StatusCode::SERVICE_UNAVAILABLE => named?,
        _ => return None,
    };
    Some(Duration::from_secs(seconds.max(1)))
}

/// Wiki markup in a log must not become a mention or a link.
pub fn as_plain_text(text: &str) -> String {
    format!("{{noformat}}\n{}\n{{noformat}}", regex!(r"(?i)\{(noformat)").replace_all(text, "{ $1"))
}

fn complaints(body: &Value) -> String {
    let general = body["errorMessages"].as_array().into_iter().flatten();
    let texts: Vec<&str> = general
        .chain(body["errors"].as_object().into_iter().flat_map(|fields| fields.values()))
        .filter_map(Value::as_str)
        .collect();
    cut(&texts.join(" ").replace('\0', ""), 400).to_owned()
}

fn state_of(key: &str, issue: &Value) -> TicketState {
    let fields = &issue["fields"];
    let text = |value: &Value| value.as_str().map(|text| cut(text, 500).replace('\0', ""));
    TicketState {
        summary: text(&fields["summary"]),
        status: text(&fields["status"]["name"]),
        // Names are local and translated; categories are not.
        is_done: fields["status"]["statusCategory"]["key"] == "done",
        resolution: text(&fields["resolution"]["name"]),
        resolved_at: fields["resolutiondate"]
            .as_str()
            .and_then(|at| DateTime::parse_from_str(at, "%Y-%m-%dT%H:%M:%S%.f%z").ok())
            .map(|at| at.to_utc()),
        assignee: text(&fields["assignee"]["displayName"]),
        priority: text(&fields["priority"]["name"]),
        fix_versions: fields["fixVersions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|version| text(&version["name"]))
            .collect(),
        moved_to: text(&issue["key"]).filter(|own| own != key),
        is_pull: false,
    }
}

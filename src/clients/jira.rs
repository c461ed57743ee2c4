//! Jira Cloud and Data Center.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use chrono::{DateTime, TimeDelta};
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
const MAX_COMPLAINT_BYTES: usize = 400;
/// Jira counts in whole minutes, by its own clock.
const CLOCK_SLACK_MINUTES: i64 = 3;
const MAX_TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Jira may have done what was asked of it, since its answer does not say that it has not.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoClearAnswer(String);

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
        let answer = self.ask(Method::GET, &path, None).await?;
        // Data Center answers 403 for an issue that is hidden from the token, and Cloud 404.
        if matches!(answer.status(), StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) {
            return Ok(None);
        }
        self.read(answer).await.map(Some)
    }

    /// Returns the new key. Version 2 of the API takes plain text on both kinds of Jira.
    pub async fn create(&self, summary: &str, description: &str) -> Result<String> {
        let body = json!({"fields": {
            "project": {"key": self.site.project},
            "issuetype": {"name": self.site.issue_type.as_deref().unwrap_or("Bug")},
            "summary": as_summary(summary),
            "description": as_plain_text(description),
        }});
        let answer = self.read(self.ask(Method::POST, "2/issue", Some(body)).await?).await?;
        let key = answer["key"].as_str().map(str::to_owned);
        Ok(key.ok_or_else(|| NoClearAnswer("Jira named no key for the new ticket".to_owned()))?)
    }

    /// The keys of the issues with this summary that the token's user has filed of late, newest first.
    pub async fn filed(&self, summary: &str, within: TimeDelta) -> Result<Vec<String>> {
        let project = self.site.project.as_deref().unwrap_or_default();
        let minutes = within.num_minutes() + CLOCK_SLACK_MINUTES;
        let body = json!({
            "jql": format!(
                "project = {} AND reporter = currentUser() AND created >= -{minutes}m ORDER BY created DESC",
                json!(project)
            ),
            "fields": ["summary"],
            "maxResults": KEYS_PER_REQUEST,
        });
        let path = if self.is_cloud { "3/search/jql" } else { "2/search" };
        let answer = self.read(self.ask(Method::POST, path, Some(body)).await?).await?;
        let issues = answer["issues"].as_array().into_iter().flatten();
        let same = issues.filter(|issue| issue["fields"]["summary"] == as_summary(summary));
        Ok(same.filter_map(|issue| issue["key"].as_str().map(str::to_owned)).collect())
    }

    /// `None` for 404.
    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Option<Value>> {
        let answer = self.ask(method, path, body).await?;
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        self.read(answer).await.map(Some)
    }

    /// Waits and asks again where Jira says so.
    async fn ask(&self, method: Method, path: &str, body: Option<Value>) -> Result<Response> {
        let name = &self.site.url;
        for attempt in 1..=MAX_TRIES {
            let answer = self.send(method.clone(), path, body.as_ref()).await?;
            ensure!(
                !refuses_token(&answer),
                "{name} refused the token, which may have expired. Cloud also needs `email`, and a \
                 token with scopes needs read:jira-user and read:jira-work"
            );
            let Some(wait) = asked_wait(&answer, attempt) else { return Ok(answer) };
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
        request.send().await.map_err(|error| {
            let cause = root_cause(&error);
            if error.is_connect() {
                anyhow!("cannot reach {}: {cause}", site.url)
            } else {
                NoClearAnswer(format!("{} gave no answer: {cause}", site.url)).into()
            }
        })
    }

    async fn read(&self, answer: Response) -> Result<Value> {
        let name = &self.site.url;
        let status = answer.status();
        let text = answer.text().await.unwrap_or_default();
        let problem = match serde_json::from_str::<Value>(&text) {
            Ok(body) if status.is_success() => return Ok(body),
            _ if status < StatusCode::BAD_REQUEST => {
                format!(
                    "{name} answered with a page, not with JSON; a sign-in may stand in front of it"
                )
            }
            body => {
                let said = body.map_or_else(|_| words_of_page(&text), |body| complaints(&body));
                let said = cut(&said, MAX_COMPLAINT_BYTES).replace('\0', "");
                format!("{name} answered {} {said}", status.as_u16()).trim_end().to_owned()
            }
        };
        let is_refusal = status.is_client_error() || status.is_redirection();
        Err(if is_refusal { anyhow!(problem) } else { NoClearAnswer(problem).into() })
    }
}

fn as_summary(text: &str) -> String {
    let one_line = Vec::from_iter(text.split_whitespace()).join(" ");
    one_line.chars().take(MAX_SUMMARY_CHARS).collect::<String>().trim_end().to_owned()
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
    let general = body["errorMessages"].as_array().into_iter().flatten().chain(body.get("message"));
    let general = general.filter_map(Value::as_str).map(str::to_owned);
    let fields = body["errors"].as_object().into_iter().flatten();
    let of_fields = fields.filter_map(|(field, text)| Some(format!("{field}: {}", text.as_str()?)));
    Vec::from_iter(general.chain(of_fields)).join(" ")
}

/// A proxy in front of Jira answers with HTML.
fn words_of_page(page: &str) -> String {
    let text = regex!(r"(?is)<head.*?</head>|<[^>]*>").replace_all(page, " ");
    Vec::from_iter(text.split_whitespace()).join(" ")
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

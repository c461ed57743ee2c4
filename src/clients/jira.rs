//! Jira Cloud and Data Center.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::DateTime;
use reqwest::Method;
use serde_json::{Value, json};

use super::{http_client, root_cause};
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
        jira.call(Method::GET, "2/myself", None)
            .await?
            .with_context(|| format!("{} is no Jira; check its url", site.url))?;
        jira.is_cloud = jira
            .call(Method::GET, "2/serverInfo", None)
            .await?
            .is_some_and(|info| info["deploymentType"] == "Cloud");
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
        let (path, body) = match self.is_cloud {
            true => ("3/issue/bulkfetch", json!({"issueIdsOrKeys": keys, "fields": FIELDS})),
            false => (
                "2/search",
                json!({"jql": format!("key in (\"{}\")", keys.join("\",\"")), "fields": FIELDS, "maxResults": keys.len(), "validateQuery": false}),
            ),
        };
        let answer = self.call(Method::POST, path, Some(body)).await?.unwrap_or_default();
        let mut states = Vec::new();
        for key in keys {
            // A moved issue comes under its new key, with nothing to say which was asked for.
            let issue = match answer["issues"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|issue| issue["key"] == *key)
            {
                Some(issue) => Some(issue.clone()),
                None => {
                    self.call(
                        Method::GET,
                        &format!(
                            "{}/issue/{key}?fields={}",
                            if self.is_cloud { 3 } else { 2 },
                            FIELDS.join(",")
                        ),
                        None,
                    )
                    .await?
                }
            };
            states.push(issue.map(|issue| state_of(key, &issue)));
        }
        Ok(states)
    }

    /// Returns the new key. Version 2 of the API takes plain text on both kinds of Jira.
    pub async fn create(&self, summary: &str, description: &str) -> Result<String> {
        let fields = json!({
            "project": {"key": self.site.project},
            "issuetype": {"name": self.site.issue_type.as_deref().unwrap_or("Bug")},
            "summary": summary.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(250).collect::<String>(),
            "description": as_plain_text(description),
        });
        let answer = self
            .call(Method::POST, "2/issue", Some(json!({"fields": fields})))
            .await?
            .unwrap_or_default();
        answer["key"].as_str().map(str::to_owned).context("Jira named no key for the new ticket")
    }

    /// `None` for 404.
    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Option<Value>> {
        let (name, token) = (&self.site.url, self.site.token.as_ref().map_or("", Secret::expose));
        let url = format!(
            "{}/rest/api/{path}",
            self.site.api_url.as_ref().unwrap_or(name).trim_end_matches('/')
        );
        for attempt in 1..=MAX_TRIES {
            let request =
                self.client.request(method.clone(), &url).header("accept", "application/json");
            let request = match &self.site.email {
                Some(email) => request.basic_auth(email, Some(token)),
                None => request.bearer_auth(token),
            };
            let answer = match &body {
                Some(body) => request.json(body),
                None => request,
            }
            .send()
            .await;
            let answer =
                answer.map_err(|error| anyhow!("cannot reach {name}: {}", root_cause(&error)))?;
            let header = |name| answer.headers().get(name).and_then(|value| value.to_str().ok());
            let (status, wait) = (
                answer.status().as_u16(),
                header("retry-after").and_then(|seconds| seconds.parse::<u64>().ok()),
            );
            let is_refused = status == 401
                || header("x-seraph-loginreason")
                    .is_some_and(|reason| reason.contains("FAILED") || reason.contains("DENIED"));
            ensure!(
                !is_refused,
                "{name} refused the token, which may have expired. Cloud also needs `email`"
            );
            if status == 429 || (status == 503 && wait.is_some()) {
                let wait = Duration::from_secs(wait.unwrap_or(1 << (attempt - 1)).max(1));
                if wait > LONGEST_WAIT || attempt == MAX_TRIES {
                    break;
                }
                tokio::time::sleep(wait.mul_f32(1.0 + fastrand::f32() / 4.0)).await;
                continue;
            }
            return match (status, answer.json::<Value>().await) {
                (404, _) => Ok(None),
                (200..300, Ok(body)) => Ok(Some(body)),
                (200..400, _) => bail!(
                    "{name} answered with a page, not with JSON; a sign-in may stand in front of it"
                ),
                (_, body) => {
                    bail!("{name} answered {status} {}", complaints(&body.unwrap_or_default()))
                }
            };
        }
        bail!("{name} asks to slow down; it is asked again later")
    }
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

//! Check runs and commit statuses, through which other CI systems report.

use serde::{Deserialize, Serialize};

use super::wire::Row;
use crate::{
    clients::transport::web_link,
    model::{Job, ReportedAs, Time},
};

#[derive(Deserialize)]
pub struct CheckRun {
    pub id: i64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    details_url: Option<String>,
    started_at: Option<Time>,
    completed_at: Option<Time>,
    app: Option<App>,
    #[serde(default)]
    output: Option<Output>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    text: Option<String>,
}

impl Row for CheckRun {
    const LIST_KEY: &'static str = "check_runs";
}

impl CheckRun {
    /// Each job of Actions is a check run too.
    pub fn is_of_actions(&self) -> bool {
        self.app.as_ref().and_then(|app| app.slug.as_deref()) == Some("github-actions")
    }

    /// The job, whose `failed_step` is the check's title, and the check's text.
    pub fn into_job(self) -> (Job, String) {
        let (title, text) =
            self.output.map(|output| (output.title, output.text)).unwrap_or_default();
        let job = Job {
            provider_id: self.id.to_string(),
            reported_as: ReportedAs::Check,
            name: self.name,
            attempt: 1,
            conclusion: self.conclusion,
            url: web_link(self.html_url),
            link: web_link(self.details_url),
            started_at: self.started_at,
            completed_at: self.completed_at,
            failed_step: title,
            ..Job::default()
        };
        (job, text.unwrap_or_default())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Status {
    id: i64,
    state: String,
    context: String,
    description: Option<String>,
    target_url: Option<String>,
    created_at: Option<Time>,
}

impl Row for Status {
    const LIST_KEY: &'static str = "statuses";
}

impl Status {
    /// Whether the newest status of any context is still pending.
    pub fn any_is_pending(all: &[Self]) -> bool {
        let is_replaced =
            |one: &Self| all.iter().any(|other| other.context == one.context && other.id > one.id);
        all.iter().any(|one| one.state == "pending" && !is_replaced(one))
    }

    /// `None` while it is pending: its end comes as another status.
    pub fn into_job(self) -> Option<Job> {
        let conclusion = match self.state.as_str() {
            "pending" => return None,
            "error" => "failure".to_owned(),
            _ => self.state,
        };
        Some(Job {
            provider_id: self.id.to_string(),
            reported_as: ReportedAs::Status,
            name: self.context,
            attempt: 1,
            conclusion: Some(conclusion),
            url: web_link(self.target_url.clone()),
            link: web_link(self.target_url),
            started_at: self.created_at,
            failed_step: self.description,
            ..Job::default()
        })
    }
}

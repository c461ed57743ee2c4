//! Workflows with their runs, jobs and artifacts.

use serde::{Deserialize, Serialize};

use super::{HeadCommit, Named, Side};
use crate::{
    clients::transport::web_link,
    model::{self, Time},
};

#[derive(Deserialize)]
pub struct Run {
    id: i64,
    name: Option<String>,
    path: Option<String>,
    display_title: Option<String>,
    event: Option<String>,
    status: Option<String>,
    head_branch: Option<String>,
    head_sha: String,
    head_commit: Option<HeadCommit>,
    repository: Option<Named>,
    head_repository: Option<Named>,
    pull_requests: Option<Vec<RunPull>>,
    run_attempt: Option<i32>,
    html_url: Option<String>,
    created_at: Time,
    run_started_at: Option<Time>,
    updated_at: Option<Time>,
}

#[derive(Deserialize)]
struct RunPull {
    number: i32,
    base: Option<Side>,
}

impl Run {
    pub fn into_model(self) -> (model::Pipeline, Option<model::Commit>) {
        let id_of = |repository: &Option<Named>| repository.as_ref().and_then(|named| named.id);
        let own = id_of(&self.repository);
        let head = id_of(&self.head_repository);
        // The list also holds other repositories' pull requests that have this head.
        let own_pull = (self.pull_requests.iter().flatten()).find(|pull| {
            own.is_none() || pull.base.as_ref().is_some_and(|base| id_of(&base.repo) == own)
        });
        let committed_at = self.head_commit.as_ref().and_then(|commit| commit.timestamp);
        let message = self.head_commit.and_then(|commit| commit.message);
        let commit = message.map(|message| model::Commit {
            sha: self.head_sha.clone(),
            message,
            committed_at,
        });
        let run = model::Pipeline {
            provider: model::ProviderName::GitHub,
            provider_id: self.id.to_string(),
            number: None,
            is_checks: false,
            workflow_name: self.name.unwrap_or_default(),
            workflow_path: self.path.unwrap_or_default(),
            title: self.display_title.unwrap_or_default(),
            event: self.event.unwrap_or_default(),
            head_branch: self.head_branch.unwrap_or_default(),
            head_sha: self.head_sha,
            from_fork: head.is_some() && own.is_some() && head != own,
            pull_number: own_pull.map(|pull| pull.number),
            base_branch: None,
            attempt: self.run_attempt.unwrap_or(1),
            finished: self.status.as_deref() == Some("completed"),
            url: web_link(self.html_url),
            committed_at,
            created_at: self.created_at,
            started_at: self.run_started_at.unwrap_or(self.created_at),
            updated_at: self.updated_at.unwrap_or(self.created_at),
        };
        (run, commit)
    }
}

#[derive(Deserialize)]
pub struct Job {
    id: i64,
    name: String,
    run_attempt: Option<i32>,
    conclusion: Option<String>,
    labels: Option<Vec<String>>,
    runner_name: Option<String>,
    html_url: Option<String>,
    created_at: Option<Time>,
    started_at: Option<Time>,
    completed_at: Option<Time>,
    steps: Option<Vec<Step>>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    conclusion: Option<String>,
    started_at: Option<Time>,
    completed_at: Option<Time>,
}

impl From<Step> for model::Step {
    fn from(Step { name, conclusion, started_at, completed_at }: Step) -> Self {
        Self { name, conclusion, started_at, completed_at }
    }
}

impl From<Job> for model::Job {
    fn from(job: Job) -> Self {
        let steps = job.steps.unwrap_or_default();
        // A runner that is lost leaves its step without a conclusion.
        let has_failed = |step: &&Step| match step.conclusion.as_deref() {
            Some(conclusion) => matches!(conclusion, "failure" | "cancelled" | "timed_out"),
            None => step.started_at.is_some(),
        };
        let uploads = steps.iter().filter(|step| step.name.to_lowercase().contains("upload"));
        Self {
            provider_id: job.id.to_string(),
            name: job.name,
            attempt: job.run_attempt.unwrap_or(1),
            conclusion: job.conclusion,
            labels: job.labels.unwrap_or_default(),
            runner: job.runner_name.filter(|name| !name.is_empty()),
            url: web_link(job.html_url),
            queued_at: job.created_at,
            started_at: job.started_at,
            completed_at: job.completed_at,
            failed_step: steps.iter().find(has_failed).map(|step| step.name.clone()),
            has_test_step: steps.iter().any(|step| model::speaks_of_tests(&step.name)),
            uploaded_at: uploads.filter_map(|step| step.completed_at).collect(),
            steps: steps.into_iter().map(model::Step::from).collect(),
            ..Self::default()
        }
    }
}

#[derive(Deserialize, Serialize)]
pub struct Workflow {
    pub id: i64,
    pub path: String,
    pub state: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Artifact {
    pub id: i64,
    pub name: String,
    pub size_in_bytes: Option<u64>,
    pub expired: Option<bool>,
    pub created_at: Option<Time>,
}

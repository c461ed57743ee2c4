//! GitHub's objects as it sends them. Whatever has ever been seen null or absent is optional, and
//! statuses stay text, since new ones keep coming.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    clients::transport::web_link,
    model::{self, Time},
};

/// What the product's own comment on a pull request starts with.
pub const COMMENT_MARK: &str = "<!-- gfxtriage -->";

/// An item of a list, which is the whole answer or stands under a key of it.
pub trait Row: DeserializeOwned {
    const LIST_KEY: &'static str;
}

macro_rules! rows {
    ($($row:ty => $key:literal),*) => {$(
        impl Row for $row {
            const LIST_KEY: &'static str = $key;
        }
    )*};
}

rows! {
    Artifact => "artifacts",
    BranchCommit => "commits",
    Comment => "comments",
    Issue => "issues",
    Job => "jobs",
    Pull => "pulls",
    PullCommit => "commits",
    Run => "workflow_runs",
    Workflow => "workflows"
}

/// Postgres cannot store a NUL in text.
pub(super) fn without_nul(value: Value) -> Value {
    match value {
        Value::String(text) if text.contains('\0') => Value::String(text.replace('\0', "")),
        Value::Array(items) => items.into_iter().map(without_nul).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, without_nul(value))).collect()
        }
        other => other,
    }
}

#[derive(Deserialize)]
pub struct Repository {
    pub id: i64,
    pub full_name: model::RepoName,
    pub default_branch: Option<String>,
    pub clone_url: Option<String>,
    html_url: Option<String>,
    pub parent: Option<Named>,
}

impl Repository {
    pub fn web_url(&self) -> Option<String> {
        web_link(self.html_url.clone())
    }
}

#[derive(Deserialize)]
pub struct Named {
    id: Option<i64>,
    pub full_name: Option<String>,
}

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
struct HeadCommit {
    message: Option<String>,
    timestamp: Option<Time>,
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

#[derive(Deserialize, Serialize)]
pub struct BranchCommit {
    sha: String,
    commit: CommitDetail,
}

/// What one commit has that another lacks.
#[derive(Deserialize)]
pub struct Comparison {
    pub status: Option<String>,
    pub total_commits: Option<usize>,
    /// Oldest first.
    #[serde(default)]
    pub commits: Vec<BranchCommit>,
}

#[derive(Deserialize)]
pub struct ChangedFiles {
    #[serde(default)]
    files: Vec<ChangedFile>,
}

#[derive(Deserialize)]
struct ChangedFile {
    filename: String,
}

impl ChangedFiles {
    pub fn into_paths(self) -> Vec<String> {
        self.files.into_iter().map(|file| file.filename).collect()
    }
}

#[derive(Deserialize, Serialize)]
struct CommitDetail {
    message: Option<String>,
    committer: Option<Signature>,
}

#[derive(Deserialize, Serialize)]
struct Signature {
    date: Option<Time>,
}

impl From<BranchCommit> for model::Commit {
    fn from(BranchCommit { sha, commit }: BranchCommit) -> Self {
        let committed_at = commit.committer.and_then(|committer| committer.date);
        Self { sha, message: commit.message.unwrap_or_default(), committed_at }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Artifact {
    pub id: i64,
    pub name: String,
    pub size_in_bytes: Option<u64>,
    pub expired: Option<bool>,
    pub created_at: Option<Time>,
}

#[derive(serde::Serialize)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub head: &'a str,
    pub base: &'a str,
    pub draft: bool,
}

/// A pull request, of which only the number is needed.
#[derive(Deserialize)]
pub struct Numbered {
    pub number: i32,
}

#[derive(Deserialize)]
pub struct Pull {
    number: i32,
    state: String,
    title: Option<String>,
    body: Option<String>,
    user: Option<User>,
    labels: Option<Vec<Label>>,
    base: Side,
    head: Side,
    merge_commit_sha: Option<String>,
    created_at: Time,
    updated_at: Time,
    merged_at: Option<Time>,
    closed_at: Option<Time>,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: Option<String>,
    sha: Option<String>,
    repo: Option<Named>,
}

#[derive(Deserialize)]
struct Label {
    name: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct User {
    login: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Pull {
    /// A commit's pull requests can be those of another repository of its fork network.
    pub fn is_of(&self, repository: &str) -> bool {
        let base = self.base.repo.as_ref().and_then(|repo| repo.full_name.as_deref());
        base.is_none_or(|base| base.eq_ignore_ascii_case(repository))
    }
}

impl From<Pull> for model::Pull {
    fn from(pull: Pull) -> Self {
        Self {
            number: pull.number,
            title: pull.title.unwrap_or_default(),
            body: pull.body.unwrap_or_default(),
            author: pull.user.and_then(|user| user.login),
            open: pull.state == "open",
            labels: pull.labels.into_iter().flatten().filter_map(|label| label.name).collect(),
            base_branch: pull.base.branch.unwrap_or_default(),
            head_branch: pull.head.branch.unwrap_or_default(),
            head_sha: pull.head.sha.unwrap_or_default(),
            // On a pull request that is not merged, this is only a trial merge.
            merge_sha: pull.merge_commit_sha.filter(|_| pull.merged_at.is_some()),
            created_at: pull.created_at,
            updated_at: pull.updated_at,
            merged_at: pull.merged_at,
            closed_at: pull.closed_at,
        }
    }
}

#[derive(Deserialize)]
pub struct PullCommit {
    pub sha: Option<String>,
    commit: HeadCommit,
}

impl PullCommit {
    pub fn message(&self) -> &str {
        self.commit.message.as_deref().unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: Option<i64>,
    pub body: Option<String>,
    user: Option<User>,
}

impl Comment {
    /// Nothing for a bot, whose status reports cite tickets that are not the pull request's.
    pub fn human_text(&self) -> &str {
        let is_bot = self.user.as_ref().is_some_and(|user| user.kind.as_deref() == Some("Bot"));
        self.body.as_deref().filter(|_| !is_bot && !self.is_ours()).unwrap_or_default()
    }

    pub fn is_ours(&self) -> bool {
        self.body.as_deref().is_some_and(|body| body.starts_with(COMMENT_MARK))
    }
}

#[derive(Deserialize, Serialize)]
pub struct Issue {
    pub number: i32,
    pub title: String,
    pub body: Option<String>,
    pub created_at: Option<Time>,
    state: Option<String>,
    state_reason: Option<String>,
    closed_at: Option<Time>,
    assignee: Option<User>,
    milestone: Option<Milestone>,
    pull_request: Option<Value>,
}

#[derive(Deserialize, Serialize)]
struct Milestone {
    title: Option<String>,
}

impl From<Issue> for model::TicketState {
    fn from(issue: Issue) -> Self {
        let is_done = issue.state.as_deref() == Some("closed");
        Self {
            summary: Some(issue.title),
            status: issue.state,
            is_done,
            resolution: issue
                .state_reason
                .filter(|_| is_done)
                .map(|reason| reason.replace('_', " ")),
            resolved_at: issue.closed_at,
            assignee: issue.assignee.and_then(|user| user.login),
            fix_versions: issue
                .milestone
                .and_then(|milestone| milestone.title)
                .into_iter()
                .collect(),
            is_pull: issue.pull_request.is_some(),
            ..Self::default()
        }
    }
}

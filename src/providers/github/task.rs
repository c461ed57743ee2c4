//! The kinds of work. They are stored as JSON, so a released kind keeps its key, name and fields,
//! unless a migration rewrites them. Workflow runs, jobs and artifacts go by GitHub's ids here.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    clients::github::wire::Artifact,
    config::Source,
    model::{BumpId, ProviderName, RepositoryId, StoredPipeline, TaskClass, Time},
    providers::queueing::{self, by_age},
    store::{
        Db,
        operations::tasks::{self, NewTask},
    },
};

/// A task whose payload changes while it runs is run again. That is what `attempt` and
/// `updated_at` are for.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Task {
    Poll { since: Time },
    Watch { id: i64 },
    WorkflowRun { repository: RepositoryId, id: i64, attempt: i32, created_at: Time },
    Artifact { repository: RepositoryId, workflow_run: i64, created_at: Time, artifact: Artifact },
    Job { repository: RepositoryId, workflow_run: i64, created_at: Time, job: WantedJob },
    FailedJob { workflow_run: i64, created_at: Time, id: i64, name: String },
    Environment { workflow_run: i64, id: i64, name: String },
    Bump { id: BumpId, path: String, has_mirror: bool },
    Checks { repository: RepositoryId, id: String, sha: String, created_at: Time },
    SkipLists { repository: RepositoryId },
    PullSkips { repository: RepositoryId, number: i32, sha: String },
    SkipRequests { repository: RepositoryId },
    PullsOfCommit { repository: RepositoryId, sha: String },
    Pull { repo: String, number: i32 },
    PullDetails { repository: RepositoryId, number: i32, updated_at: Time },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WantedJob {
    pub id: i64,
    pub name: String,
    pub artifacts: Vec<Artifact>,
    /// It may have uploaded an artifact that is read on its own.
    pub shares_artifact: bool,
}

impl Task {
    pub async fn enqueue(&self, db: &mut Db, source: &Source) -> Result<()> {
        let task = self.for_queue(source)?;
        Ok(tasks::enqueue(db, &task).await?)
    }

    /// For a task that reads a pipeline or a part of it.
    pub async fn enqueue_for(
        &self,
        db: &mut Db,
        source: &Source,
        pipeline: &StoredPipeline,
    ) -> Result<()> {
        let task = queueing::for_pipeline(self.for_queue(source)?, pipeline);
        Ok(tasks::enqueue(db, &task).await?)
    }

    pub fn for_queue(&self, source: &Source) -> Result<NewTask> {
        let (class, priority) = self.place_in_queue();
        Ok(NewTask {
            key: format!("{} {}", source.key(), self.key()),
            provider: ProviderName::GitHub,
            source: source.key(),
            payload: serde_json::to_value(self)?,
            description: format!("{} of {}", self.subject(), source.repo),
            class,
            priority,
            part_of: self.key(),
        })
    }

    /// Whether a sync has failed if this cannot be done.
    pub fn is_essential(&self) -> bool {
        matches!(self, Self::Poll { .. } | Self::WorkflowRun { .. })
    }

    fn key(&self) -> String {
        match self {
            Self::Poll { .. } => "poll".to_owned(),
            Self::Watch { id } => format!("watch {id}"),
            Self::WorkflowRun { id, .. } => format!("run {id}"),
            Self::Artifact { artifact, .. } => format!("artifact {}", artifact.id),
            Self::Job { job, .. } => format!("job {}", job.id),
            Self::FailedJob { id, .. } => format!("log {id}"),
            Self::Environment { id, .. } => format!("environment {id}"),
            Self::Bump { id, .. } => format!("bump {id}"),
            Self::Checks { id, .. } => format!("checks {id}"),
            Self::SkipLists { .. } => "skips".to_owned(),
            Self::PullSkips { number, .. } => format!("skips of pull {number}"),
            Self::SkipRequests { .. } => "skip requests".to_owned(),
            Self::PullsOfCommit { sha, .. } => format!("commit {sha}"),
            Self::Pull { repo, number } => format!("pull {repo}#{number}"),
            Self::PullDetails { number, .. } => format!("pull {number}"),
        }
    }

    fn subject(&self) -> String {
        match self {
            Self::Poll { .. } => "runs and pull requests".to_owned(),
            Self::Watch { id } => format!("state of workflow run {id}"),
            Self::WorkflowRun { id, .. } => format!("workflow run {id}"),
            Self::Artifact { workflow_run, artifact, .. } => {
                format!("artifact {} of run {workflow_run}", artifact.name)
            }
            Self::Job { workflow_run, job, .. } => {
                format!("job {} of run {workflow_run}", job.name)
            }
            Self::Bump { path, .. } => format!("commits in a bump of {path}"),
            Self::FailedJob { workflow_run, name, .. }
            | Self::Environment { workflow_run, name, .. } => {
                format!("log of job {name} of run {workflow_run}")
            }
            Self::Checks { sha, .. } => format!("checks on commit {sha}"),
            Self::SkipLists { .. } => "skip lists".to_owned(),
            Self::PullSkips { number, .. } => format!("skips in pull request {number}"),
            Self::SkipRequests { .. } => "draft pull requests to open".to_owned(),
            Self::PullsOfCommit { sha, .. } => format!("pull requests of commit {sha}"),
            Self::Pull { repo, number } => format!("pull request {repo}#{number}, named in one"),
            Self::PullDetails { number, .. } => format!("pull request {number}"),
        }
    }

    /// Its class, and its priority in that class.
    fn place_in_queue(&self) -> (TaskClass, i64) {
        match self {
            Self::Poll { .. } | Self::Watch { .. } => (TaskClass::Poll, 0),
            // A person is waiting for these.
            Self::SkipRequests { .. } => (TaskClass::Git, i64::MAX),
            Self::SkipLists { .. } => (TaskClass::Git, i64::MAX - 1),
            Self::PullSkips { number, .. } => (TaskClass::Git, (*number).into()),
            Self::WorkflowRun { .. }
            | Self::Artifact { .. }
            | Self::Job { .. }
            | Self::FailedJob { .. }
            | Self::Environment { .. } => (TaskClass::BranchResults, 0),
            Self::Bump { has_mirror: true, .. } => (TaskClass::Git, i64::MAX - 2),
            // Each can take dozens of requests.
            Self::Bump { .. } => (TaskClass::Backfill, i64::MAX),
            // Their first reading is queued for their pipeline.
            Self::Checks { .. } => (TaskClass::Recheck, 0),
            Self::PullsOfCommit { .. } | Self::Pull { .. } => (TaskClass::PullFacts, 0),
            Self::PullDetails { updated_at, .. } => {
                (by_age(*updated_at, TaskClass::PullFacts), updated_at.timestamp())
            }
        }
    }
}

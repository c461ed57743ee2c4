//! The kinds of work. They are stored as JSON, so a released kind keeps its key, name and fields,
//! unless a migration rewrites them. Workflow runs, jobs and artifacts go by GitHub's ids here.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    clients::github::wire::Artifact,
    config::Source,
    model::{ProviderName, RepositoryId, Time},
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
    WorkflowRun { repository: RepositoryId, id: i64, attempt: i32, created_at: Time },
    Artifact { repository: RepositoryId, workflow_run: i64, created_at: Time, artifact: Artifact },
    Job { repository: RepositoryId, workflow_run: i64, created_at: Time, job: WantedJob },
    FailedJob { workflow_run: i64, created_at: Time, id: i64, name: String },
    Checks { repository: RepositoryId, id: String, sha: String, created_at: Time },
    SkipLists { repository: RepositoryId },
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

    pub fn for_queue(&self, source: &Source) -> Result<NewTask> {
        Ok(NewTask {
            key: format!("{} {}", source.key(), self.key()),
            provider: ProviderName::GitHub,
            source: source.key(),
            payload: serde_json::to_value(self)?,
            description: format!("{} of {}", self.subject(), source.repo),
            priority: self.priority(),
        })
    }

    /// Whether a sync has failed if this cannot be done.
    pub fn is_essential(&self) -> bool {
        matches!(self, Self::Poll { .. } | Self::WorkflowRun { .. })
    }

    fn key(&self) -> String {
        match self {
            Self::Poll { .. } => "poll".to_owned(),
            Self::WorkflowRun { id, .. } => format!("run {id}"),
            Self::Artifact { artifact, .. } => format!("artifact {}", artifact.id),
            Self::Job { job, .. } => format!("job {}", job.id),
            Self::FailedJob { id, .. } => format!("log {id}"),
            Self::Checks { id, .. } => format!("checks {id}"),
            Self::SkipLists { .. } => "skips".to_owned(),
            Self::PullsOfCommit { sha, .. } => format!("commit {sha}"),
            Self::Pull { repo, number } => format!("pull {repo}#{number}"),
            Self::PullDetails { number, .. } => format!("pull {number}"),
        }
    }

    fn subject(&self) -> String {
        match self {
            Self::Poll { .. } => "runs and pull requests".to_owned(),
            Self::WorkflowRun { id, .. } => format!("workflow run {id}"),
            Self::Artifact { workflow_run, artifact, .. } => {
                format!("artifact {} of run {workflow_run}", artifact.name)
            }
            Self::Job { workflow_run, job, .. } => {
                format!("job {} of run {workflow_run}", job.name)
            }
            Self::FailedJob { workflow_run, name, .. } => {
                format!("log of job {name} of run {workflow_run}")
            }
            Self::Checks { sha, .. } => format!("checks on commit {sha}"),
            Self::SkipLists { .. } => "skip lists".to_owned(),
            Self::PullsOfCommit { sha, .. } => format!("pull requests of commit {sha}"),
            Self::Pull { repo, number } => format!("pull request {repo}#{number}, named in one"),
            Self::PullDetails { number, .. } => format!("pull request {number}"),
        }
    }

    fn priority(&self) -> i64 {
        match self {
            Self::Poll { .. } => i64::MAX,
            Self::SkipLists { .. } => i64::MAX - 1,
            Self::PullsOfCommit { .. } => i64::MAX - 2,
            // The newest results come first, so that a long backfill does not hold up today's.
            Self::WorkflowRun { created_at, .. }
            | Self::Artifact { created_at, .. }
            | Self::Job { created_at, .. }
            | Self::FailedJob { created_at, .. }
            | Self::Checks { created_at, .. } => created_at.timestamp(),
            // Newest first too, but halved so that they come after all results.
            Self::PullDetails { updated_at, .. } => updated_at.timestamp() / 2,
            Self::Pull { .. } => 0,
        }
    }
}

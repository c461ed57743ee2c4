//! The kinds of work. They are stored as JSON, so a released variant keeps its name and fields.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Worker, artifact, checks, job, poll, pull_details, skip_lists, workflow_run};
use crate::{
    clients::github::wire::Artifact,
    config::Source,
    model::{RepositoryId, Time},
    store::{
        Db,
        operations::tasks::{self, NewTask},
    },
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Task {
    Poll { since: Time },
    WorkflowRun { repository: RepositoryId, id: i64, attempt: i32, created_at: Time },
    Artifact { repository: RepositoryId, workflow_run: i64, created_at: Time, artifact: Artifact },
    Job { repository: RepositoryId, workflow_run: i64, created_at: Time, job: job::Wanted },
    Checks { repository: RepositoryId, id: i64, sha: String, created_at: Time },
    SkipLists { repository: RepositoryId },
    PullsOfCommit { repository: RepositoryId, sha: String },
    Pull { repo: String, number: i32 },
    PullDetails { repository: RepositoryId, number: i32, updated_at: Time },
}

impl Task {
    pub async fn enqueue(&self, db: &mut Db, source: &Source) -> Result<()> {
        // The newest results come first, so that a long backfill does not hold up today's.
        let (key, subject, priority) = match self {
            Self::Poll { .. } => ("poll".to_owned(), "runs and pull requests".to_owned(), i64::MAX),
            Self::SkipLists { .. } => ("skips".to_owned(), "skip lists".to_owned(), i64::MAX - 1),
            Self::PullsOfCommit { sha, .. } => {
                (format!("commit {sha}"), format!("pull requests of commit {sha}"), i64::MAX - 2)
            }
            Self::Pull { repo, number } => (
                format!("pull {repo}#{number}"),
                format!("pull request {repo}#{number}, named in one"),
                0,
            ),
            Self::WorkflowRun { id, created_at, .. } => {
                (format!("run {id}"), format!("workflow run {id}"), created_at.timestamp())
            }
            Self::Artifact { workflow_run, created_at, artifact, .. } => (
                format!("artifact {}", artifact.id),
                format!("artifact {} of run {workflow_run}", artifact.name),
                created_at.timestamp(),
            ),
            Self::Job { workflow_run, created_at, job, .. } => (
                format!("job {}", job.id),
                format!("job {} of run {workflow_run}", job.name),
                created_at.timestamp(),
            ),
            Self::Checks { id, sha, created_at, .. } => {
                (format!("checks {id}"), format!("checks on commit {sha}"), created_at.timestamp())
            }
            Self::PullDetails { number, updated_at, .. } => (
                format!("pull {number}"),
                format!("pull request {number}"),
                updated_at.timestamp() / 2,
            ),
        };
        let task = NewTask {
            key: format!("{} {key}", source.key()),
            source: source.key(),
            payload: serde_json::to_value(self)?,
            description: format!("{subject} of {}", source.repo),
            priority,
        };
        Ok(tasks::enqueue(db, &task).await?)
    }

    /// Whether a sync has failed if this cannot be done.
    pub fn is_essential(&self) -> bool {
        matches!(self, Self::Poll { .. } | Self::WorkflowRun { .. })
    }

    pub async fn run(&self, worker: &Worker, source: &Source) -> Result<()> {
        match self {
            Self::Poll { since } => poll::run(worker, source, *since).await,
            Self::WorkflowRun { repository, id, .. } => {
                workflow_run::run(worker, source, *repository, *id).await
            }
            Self::Artifact { repository, workflow_run, artifact, .. } => {
                artifact::run(worker, source, *repository, *workflow_run, artifact).await
            }
            Self::Job { repository, workflow_run, job, .. } => {
                job::run(worker, source, *repository, *workflow_run, job).await
            }
            Self::Checks { repository, id, .. } => {
                checks::run(worker, source, *repository, *id).await
            }
            Self::SkipLists { repository } => skip_lists::run(worker, source, *repository).await,
            Self::PullsOfCommit { repository, sha } => {
                pull_details::of_commit(worker, source, *repository, sha).await
            }
            Self::Pull { repo, number } => super::ports::fetch(worker, source, repo, *number).await,
            Self::PullDetails { repository, number, .. } => {
                pull_details::run(worker, source, *repository, *number).await
            }
        }
    }
}

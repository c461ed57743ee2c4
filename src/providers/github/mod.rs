//! GitHub: workflow runs of Actions, the checks of other apps, pull requests and skip lists.

mod artifact;
mod attribution;
mod bumps;
mod checks;
mod context;
mod downloads;
mod job;
mod job_log;
mod lists;
mod mirror;
mod poll;
mod pulls;
mod skips;
mod task;
mod watch;
mod workflow_run;

use std::sync::Arc;

use anyhow::{Context as _, Result};
use chrono::Utc;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::Value;

use self::{context::Context, task::Task};
use super::interface::{Limits, Pause, Provider, Remedy};
use crate::{
    clients::github::{self, Error, GitHub},
    config::{Config, Source},
    model::{ProviderName, StoredPipeline, Time},
    store::{Store, operations::tasks::NewTask},
};

pub struct GitHubProvider {
    context: Context,
}

impl GitHubProvider {
    pub fn new(store: Store, config: Arc<Config>, github: Arc<GitHub>) -> Self {
        Self { context: Context { store, config, github } }
    }

    /// The task that fetches one pull request of a source, however old, with its ports.
    pub fn pull_task(source: &Source, number: i32) -> Result<NewTask> {
        Task::Pull { repo: source.repo.to_string(), number }.for_queue(source)
    }

    async fn run_task(&self, source: &Source, payload: &Value) -> Result<()> {
        let context = &self.context;
        match Task::deserialize(payload).context("the task is of a newer gfxtriage")? {
            Task::Poll { since } => poll::run(context, source, since).await,
            Task::Watch { id } => watch::run(context, source, id).await,
            Task::WorkflowRun { id, .. } => workflow_run::read(context, source, id).await,
            Task::Artifact { workflow_run, artifact, .. } => {
                artifact::read(context, source, workflow_run, &artifact).await
            }
            Task::Job { workflow_run, job, .. } => {
                job::read(context, source, workflow_run, &job).await
            }
            Task::FailedJob { workflow_run, id, .. } => {
                job_log::read_failed(context, source, workflow_run, id).await
            }
            Task::Environment { workflow_run, id, .. } => {
                job_log::read_environment(context, source, workflow_run, id).await
            }
            Task::Bump { id, .. } => bumps::read(context, id).await,
            Task::Checks { id, .. } => checks::read(context, source, &id).await,
            Task::SkipLists { repository } => skips::read(context, source, repository).await,
            Task::PullSkips { repository, number, .. } => {
                skips::read_pull(context, source, repository, number).await
            }
            Task::SkipRequests { repository } => {
                skips::open_waiting(context, source, repository).await
            }
            Task::PullsOfCommit { repository, sha } => {
                pulls::fetch_of_commit(context, source, repository, &sha).await
            }
            Task::Pull { repo, number } => pulls::fetch(context, source, &repo, number).await,
            Task::PullDetails { repository, number, .. } => {
                pulls::read_details(context, source, repository, number).await
            }
        }
    }
}

impl Provider for GitHubProvider {
    fn name(&self) -> ProviderName {
        ProviderName::GitHub
    }

    fn polls(&self, source: &Source, since: Time) -> Result<Vec<NewTask>> {
        Ok(vec![Task::Poll { since }.for_queue(source)?])
    }

    fn watch(&self, source: &Source, pipeline: &StoredPipeline) -> Result<NewTask> {
        Task::Watch { id: pipeline.provider_id.parse()? }.for_queue(source)
    }

    fn run<'a>(&'a self, source: &'a Source, payload: &'a Value) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.run_task(source, payload))
    }

    fn remedy(&self, error: &anyhow::Error) -> Option<Remedy> {
        Some(match error.downcast_ref()? {
            Error::Transient(_) | Error::TooSlow(_) => Remedy::Retry,
            Error::RateLimited(_) => Remedy::WaitForQuota,
            Error::BadToken(_) | Error::BadAppKey(_) => Remedy::NewCredentials {
                has_ever_worked: self.context.github.limits().was_ever_served,
            },
            Error::Missing { .. }
            | Error::TooLarge(_)
            | Error::NoRepository(_)
            | Error::NoCredentials(_)
            | Error::Refused(_) => Remedy::GiveUp,
        })
    }

    fn fails_sync(&self, source: &Source, payload: &Value, error: &anyhow::Error) -> bool {
        // A preset names many repositories, and one that this token cannot see stops no other.
        let is_unseen =
            matches!(error.downcast_ref(), Some(Error::NoRepository(_) | Error::NoCredentials(_)));
        let is_excused = source.is_optional && is_unseen;
        !is_excused && Task::deserialize(payload).is_ok_and(|task| task.is_essential())
    }

    fn limits(&self) -> Limits {
        let limits = self.context.github.limits();
        let now = Utc::now();
        let explained =
            |pause: github::Pause| Pause { until: pause.until, reason: pause.to_string() };
        Limits {
            quota: limits.quota,
            pause: limits.pause(now).map(explained),
            backfill_paused_until: limits.backfill_paused_until(now),
            spent: limits.spent,
        }
    }
}

//! Buildkite: each build is a pipeline, and each attempt at one of its commands a job.

mod build;
mod job;
mod poll;
mod task;

use std::sync::Arc;

use anyhow::{Context as _, Error, Result};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::Value;

use self::task::Task;
use super::{
    feeds,
    interface::{Limits, Provider, Remedy},
};
use crate::{
    clients::buildkite::Buildkite,
    config::{Config, Source},
    model::{ProviderName, StoredPipeline, Time},
    store::{Store, operations::tasks::NewTask},
};

type Context = feeds::Context<Buildkite>;

pub struct BuildkiteProvider {
    context: Context,
}

impl BuildkiteProvider {
    pub fn new(store: Store, config: Arc<Config>, client: Buildkite) -> Self {
        Self { context: Context { store, config, client } }
    }

    async fn run_task(&self, source: &Source, payload: &Value) -> Result<()> {
        let context = &self.context;
        match Task::deserialize(payload).context("the task is of a newer gfxtriage")? {
            Task::Poll { pipeline, since } => poll::run(context, source, &pipeline, since).await,
            Task::List(page) => poll::read_more(context, source, &page).await,
            Task::Watch { pipeline, number } | Task::Build { pipeline, number, .. } => {
                build::read(context, source, &pipeline, number).await
            }
            Task::Job(wanted) => job::read(context, source, &wanted).await,
        }
    }
}

impl Provider for BuildkiteProvider {
    fn name(&self) -> ProviderName {
        ProviderName::Buildkite
    }

    fn polls(&self, source: &Source, since: Time) -> Result<Vec<NewTask>> {
        let poll = |name: &String| Task::Poll { pipeline: name.clone(), since }.for_queue(source);
        source.buildkite().iter().map(poll).collect()
    }

    fn watch(&self, source: &Source, build: &StoredPipeline) -> Result<NewTask> {
        let number = build.number.context("the build has no number")?;
        Task::Watch { pipeline: build.workflow_path.clone(), number }.for_queue(source)
    }

    fn run<'a>(&'a self, source: &'a Source, payload: &'a Value) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.run_task(source, payload))
    }

    fn remedy(&self, error: &Error) -> Option<Remedy> {
        feeds::remedy(self.name(), error)
    }

    fn fails_sync(&self, _: &Source, payload: &Value, error: &Error) -> bool {
        feeds::is_bad_token(error) || !matches!(Task::deserialize(payload), Ok(Task::Job(_)))
    }

    fn limits(&self) -> Limits {
        feeds::limits([&self.context.client.api])
    }
}

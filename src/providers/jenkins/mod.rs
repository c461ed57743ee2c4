//! Jenkins: each build is a pipeline, and each of its stages that tests or fails is a job. A build is found
//! by following its job, or by the link of a check on GitHub.

mod build;
pub(super) mod links;
mod poll;
mod stages;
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
    clients::jenkins::Jenkins,
    config::{Config, Source},
    model::{ProviderName, StoredPipeline, Time},
    store::{Store, operations::tasks::NewTask},
};

type Context = feeds::Context<Vec<Jenkins>>;

impl Context {
    fn site_of(&self, url: &str) -> Result<&Jenkins> {
        let site = self.client.iter().find(|site| url.starts_with(&site.url));
        site.with_context(|| format!("{url} is on none of the [[jenkins]] sites"))
    }
}

pub struct JenkinsProvider {
    context: Context,
}

impl JenkinsProvider {
    pub fn new(store: Store, config: Arc<Config>, sites: Vec<Jenkins>) -> Self {
        Self { context: Context { store, config, client: sites } }
    }

    async fn run_task(&self, source: &Source, payload: &Value) -> Result<()> {
        let context = &self.context;
        match Task::deserialize(payload).context("the task is of a newer gfxtriage")? {
            Task::Poll { job, since } => poll::follow_job(context, source, &job, since).await,
            Task::Links { site, since } => poll::catch_up(context, source, &site, since).await,
            Task::Watch { id } => poll::watch(context, source, &id).await,
            Task::Build { id, .. } => build::read(context, source, &id).await,
        }
    }
}

impl Provider for JenkinsProvider {
    fn name(&self) -> ProviderName {
        ProviderName::Jenkins
    }

    fn polls(&self, source: &Source, since: Time) -> Result<Vec<NewTask>> {
        let config = &self.context.config;
        let followed = source.jenkins.iter().filter_map(|job| config.jenkins_address(job));
        let jobs = followed.map(|address| Task::Poll { job: address.job_url, since });
        let sites = config.jenkins.iter().filter(|_| source.reads_checks());
        let sites = sites.map(|site| Task::Links { site: site.url.clone(), since });
        jobs.chain(sites).map(|task| task.for_queue(source)).collect()
    }

    fn watch(&self, source: &Source, build: &StoredPipeline) -> Result<NewTask> {
        Task::Watch { id: build.provider_id.clone() }.for_queue(source)
    }

    fn run<'a>(&'a self, source: &'a Source, payload: &'a Value) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.run_task(source, payload))
    }

    fn remedy(&self, error: &Error) -> Option<Remedy> {
        feeds::remedy(self.name(), error)
    }

    /// Where a linked build cannot be read, its checks' own text stands.
    fn fails_sync(&self, _: &Source, payload: &Value, error: &Error) -> bool {
        feeds::is_bad_token(error) || matches!(Task::deserialize(payload), Ok(Task::Poll { .. }))
    }

    fn limits(&self) -> Limits {
        feeds::limits(self.context.client.iter().map(|site| &site.api))
    }
}

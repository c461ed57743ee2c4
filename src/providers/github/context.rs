//! What each of GitHub's tasks works with.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use crate::{
    clients::github::GitHub,
    config::{Config, Source},
    ingest::placement::Placer,
    model::{Pipeline, ProviderName, Repository, RepositoryId, StoredJob, StoredPipeline},
    store::{
        Store,
        ci::{jobs, pipelines, repositories},
    },
};

#[derive(Clone)]
pub struct Context {
    pub store: Store,
    pub config: Arc<Config>,
    pub github: Arc<GitHub>,
}

impl Context {
    pub async fn repository(&self, id: RepositoryId) -> Result<Repository> {
        let mut db = self.store.routine_db().await?;
        Ok(repositories::get(&mut db, id).await?)
    }

    /// A pipeline that a poll has stored, and the repository that it ran in.
    pub async fn pipeline(&self, provider_id: &str) -> Result<(StoredPipeline, Repository)> {
        let mut db = self.store.routine_db().await?;
        let pipeline = pipelines::of(&mut db, ProviderName::GitHub, provider_id).await?;
        let repository = repositories::get(&mut db, pipeline.repository).await?;
        Ok((pipeline, repository))
    }

    pub async fn job(&self, pipeline: &StoredPipeline, github_id: i64) -> Result<StoredJob> {
        let mut db = self.store.routine_db().await?;
        let found = jobs::find(&mut db, pipeline.id, &github_id.to_string()).await?;
        found.context("the job is not stored")
    }

    pub fn placer<'a>(&'a self, source: &'a Source, pipeline: &'a Pipeline) -> Placer<'a> {
        Placer { source, targets: &self.config.targets, pipeline }
    }
}

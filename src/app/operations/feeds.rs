//! How the reading of Buildkite and Jenkins goes.

use schemars::JsonSchema;
use serde::Serialize;

use super::backfill::{self, BackfillStatus};
pub use crate::store::ci::feeds::FeedStatus;
use crate::{
    app::Result,
    config::{Config, Source},
    model::{ProviderName, Time},
    store::{
        Db,
        ci::{feeds, quotas},
    },
};

#[derive(Serialize, JsonSchema)]
pub struct ServiceStatus {
    pub provider: ProviderName,
    pub feeds: Vec<FeedStatus>,
    /// By the last answer that told of a rate limit.
    pub remaining: Option<i32>,
    pub allowed: Option<i32>,
    pub resets_at: Option<Time>,
    /// Set while older builds are being read.
    pub backfill: Option<BackfillStatus>,
}

/// The pipelines, jobs and sites that are polled for a source, each with its service.
pub(super) fn of_source(config: &Config, source: &Source) -> Vec<(ProviderName, String)> {
    let pipelines = source.buildkite().iter().map(|name| (ProviderName::Buildkite, name.clone()));
    let jobs = source.jenkins.iter().filter_map(|job| Some(config.jenkins_address(job)?.job_url));
    let sites =
        config.jenkins.iter().filter(|_| source.reads_checks()).map(|site| site.url.clone());
    pipelines.chain(jobs.chain(sites).map(|url| (ProviderName::Jenkins, url))).collect()
}

pub(super) async fn services(db: &mut Db, config: &Config) -> Result<Vec<ServiceStatus>> {
    let mut all = feeds::all(db).await?;
    for source in &config.sources {
        for (provider, name) in of_source(config, source) {
            if !all.iter().any(|feed| feed.name == name && source.repo.is(&feed.repository)) {
                let repository = source.repo.to_string();
                all.push(FeedStatus {
                    provider,
                    name,
                    repository,
                    polled_at: None,
                    builds: 0,
                    newest_build: None,
                });
            }
        }
    }
    let mut services = Vec::new();
    for provider in [ProviderName::Buildkite, ProviderName::Jenkins] {
        let feeds = Vec::from_iter(all.extract_if(.., |feed| feed.provider == provider));
        if feeds.is_empty() {
            continue;
        }
        let quota = quotas::get(db, provider).await?;
        services.push(ServiceStatus {
            provider,
            feeds,
            remaining: quota.map(|quota| quota.remaining),
            allowed: quota.map(|quota| quota.allowed),
            resets_at: quota.map(|quota| quota.resets_at),
            backfill: backfill::of(db, config, provider).await?,
        });
    }
    Ok(services)
}

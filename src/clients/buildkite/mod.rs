//! Buildkite's REST API. A pipeline is named as `ORG/SLUG`.

pub mod wire;

use std::fs::File;

use anyhow::Context;
use chrono::SecondsFormat;
use serde::{Deserialize, Serialize};

use super::rest::{Api, Error, Page};
use crate::{
    config::Config,
    model::{ProviderName, Time},
};

pub const SCOPES: [&str; 3] = ["read_builds", "read_build_logs", "read_artifacts"];
/// Of a build's artifacts, no more pages than this are listed.
const MAX_ARTIFACT_PAGES: u32 = 50;

pub struct Buildkite {
    pub api: Api,
    base: String,
}

/// One page of a pipeline's builds, newest first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub from: Since,
    /// Only those that were created before then.
    pub before: Option<Time>,
    pub page: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Since {
    Created(Time),
    Finished(Time),
}

impl Listing {
    pub fn query(&self) -> String {
        let stamp = |time: Time| time.to_rfc3339_opts(SecondsFormat::Secs, true);
        let mut query = match self.from {
            Since::Created(time) => format!("created_from={}", stamp(time)),
            Since::Finished(time) => format!("finished_from={}", stamp(time)),
        };
        query.extend(self.before.map(|time| format!("&created_to={}", stamp(time))));
        format!("{query}&page={}", self.page)
    }
}

impl Buildkite {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let advice = format!(
            "Set BUILDKITE_API_TOKEN to a token of the organisation with the scopes {}",
            SCOPES.join(", ")
        );
        let token = config.buildkite.token.as_ref();
        let token =
            token.with_context(|| format!("Buildkite cannot be read without a token. {advice}"))?;
        let authorization = Some(format!("Bearer {}", token.expose()));
        Ok(Self {
            api: Api::new(config, ProviderName::Buildkite, authorization, advice)?,
            base: config.buildkite.api_url.as_str().trim_end_matches('/').to_owned(),
        })
    }

    fn builds_url(&self, pipeline: &str) -> String {
        format!("{}/organizations/{}/builds", self.base, pipeline.replacen('/', "/pipelines/", 1))
    }

    pub async fn scopes(&self) -> Result<Vec<String>, Error> {
        let token: wire::AccessToken = self.api.get(&format!("{}/access-token", self.base)).await?;
        Ok(token.scopes)
    }

    pub async fn builds(
        &self,
        pipeline: &str,
        listing: &Listing,
    ) -> Result<Page<Vec<wire::Build>>, Error> {
        let small = "exclude_jobs=true&exclude_pipeline=true&per_page=100";
        let url = format!("{}?{small}&{}", self.builds_url(pipeline), listing.query());
        self.api.page(&url).await.map_err(|mut error| {
            if error.kind == super::rest::Kind::Missing {
                error.message = format!(
                    "Buildkite has no pipeline {pipeline}, or hides it from this token. Check the name and BUILDKITE_API_TOKEN"
                );
            }
            error
        })
    }

    /// With every attempt at each of its jobs.
    pub async fn build(&self, pipeline: &str, number: i64) -> Result<wire::Build, Error> {
        let url = format!("{}/{number}?include_retried_jobs=true", self.builds_url(pipeline));
        self.api.get(&url).await
    }

    pub async fn artifacts(
        &self,
        pipeline: &str,
        number: i64,
    ) -> Result<Vec<wire::Artifact>, Error> {
        let url = format!("{}/{number}/artifacts?per_page=100", self.builds_url(pipeline));
        let mut all = Vec::new();
        for number in 1..=MAX_ARTIFACT_PAGES {
            self.api.wait_for_quota().await;
            let page: Page<Vec<_>> = self.api.page(&format!("{url}&page={number}")).await?;
            all.extend(page.content);
            if !page.has_next {
                break;
            }
        }
        Ok(all)
    }

    pub async fn log(&self, pipeline: &str, number: i64, job: &str) -> Result<File, Error> {
        self.api.download(&format!("{}/log.txt", self.job_url(pipeline, number, job))).await
    }

    pub async fn artifact(
        &self,
        pipeline: &str,
        number: i64,
        artifact: &wire::Artifact,
    ) -> Result<File, Error> {
        let job = self.job_url(pipeline, number, &artifact.job_id);
        self.api.download(&format!("{job}/artifacts/{}/download", segment(&artifact.id))).await
    }

    fn job_url(&self, pipeline: &str, number: i64, job: &str) -> String {
        format!("{}/{number}/jobs/{}", self.builds_url(pipeline), segment(job))
    }
}

fn segment(id: &str) -> impl std::fmt::Display {
    const ENCODED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-');
    percent_encoding::utf8_percent_encode(id, ENCODED)
}

//! Fetches reports and logs, from GitHub or a bucket, and reads them.

use anyhow::{Context as _, Result};

use super::context::Context;
use crate::{
    clients::{
        github::{self, wire::Artifact},
        storage::{self, MAX_DOWNLOAD_BYTES, temporary_file},
    },
    config::Source,
    model::text,
    providers::content::{Content, Fetched},
    reports::{JobLog, LogQuestions},
};

/// Each error of its methods is one that another try may get past.
pub struct Downloads<'a> {
    pub context: &'a Context,
    pub source: &'a Source,
    pub repository: &'a str,
}

impl Downloads<'_> {
    pub async fn artifact(&self, artifact: &Artifact) -> Result<Content> {
        let file = if artifact.expired == Some(true) {
            Err(Content::Nothing("it expired before it was downloaded".into()))
        } else if artifact.size_in_bytes > Some(MAX_DOWNLOAD_BYTES) {
            Err(Content::Nothing(storage::Error::TooLarge(MAX_DOWNLOAD_BYTES).to_string()))
        } else {
            self.on_github(&format!("/actions/artifacts/{}/zip", artifact.id)).await?
        };
        Content::of_reports(&self.context.config, self.source, &artifact.name, file).await
    }

    pub async fn bucket_reports(&self, url: &str) -> Result<Content> {
        let file = self.in_bucket(url).await?;
        Content::of_reports(&self.context.config, self.source, file_name(url), file).await
    }

    pub async fn log(
        &self,
        job_id: &str,
        bucket_url: Option<&str>,
        questions: LogQuestions,
    ) -> Result<Content<JobLog>> {
        let mut file = match self.on_github(&format!("/actions/jobs/{job_id}/logs")).await {
            Err(error) if matches!(error.downcast_ref(), Some(github::Error::Refused(_))) => {
                Err(Content::Unreadable(error.to_string()))
            }
            answer => answer?,
        };
        if let Some(url) = bucket_url.filter(|_| file.is_err()) {
            file = self.in_bucket::<JobLog>(url).await?.or(file);
        }
        Content::of_log(file, questions).await
    }

    async fn on_github<T>(&self, path: &str) -> Result<Fetched<T>> {
        let github = &self.context.github;
        let mut file = temporary_file()?;
        let url = github.url(self.repository, path);
        Ok(match github.download(&url, &mut file, MAX_DOWNLOAD_BYTES).await {
            Ok(()) => Ok(file),
            Err(github::Error::Missing { message, .. }) => Err(Content::Nothing(format!(
                "it expired or was deleted before it was downloaded ({message})"
            ))),
            Err(error @ github::Error::TooLarge(_)) => Err(Content::Unreadable(error.to_string())),
            Err(error) => return Err(error.into()),
        })
    }

    async fn in_bucket<T>(&self, url: &str) -> Result<Fetched<T>> {
        let url = self.context.config.mirrored(url);
        let mut file = temporary_file()?;
        Ok(match self.context.github.storage.download(&url, &mut file, MAX_DOWNLOAD_BYTES).await {
            Ok(()) => Ok(file),
            // A bucket that may not be listed answers 403 for a key that it lacks.
            Err(storage::Error::Status(status @ (403 | 404 | 410))) => {
                Err(Content::Nothing(format!("{url} is not there, or not public ({status})")))
            }
            Err(error @ storage::Error::TooLarge(_)) => Err(Content::Unreadable(error.to_string())),
            Err(error) => return Err(error).context(format!("cannot download {url}")),
        })
    }
}

pub fn file_name(url: &str) -> &str {
    let path = url.split('?').next().unwrap_or(url);
    text::file_name(path)
}

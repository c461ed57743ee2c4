//! Fetches reports and logs, from GitHub or a bucket, and reads them.

use std::fs::File;

use anyhow::{Context as _, Result};
use tokio::task::spawn_blocking;

use super::context::Context;
use crate::{
    clients::{
        github::{self, wire::Artifact},
        storage,
    },
    config::Source,
    ingest::files,
    model::Report,
    reports::{JobLog, LogQuestions},
};

const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

pub enum Content<T = Report> {
    Read(T),
    /// It gave no results; that matters only if some were promised.
    Nothing(String),
    Unreadable(String),
}

/// Each error of its methods is one that another try may get past.
pub struct Downloads<'a> {
    pub context: &'a Context,
    pub source: &'a Source,
    pub repository: &'a str,
}

/// A file, or why there is none for good.
type Fetched<T = Report> = Result<File, Content<T>>;

impl Downloads<'_> {
    pub async fn artifact(&self, artifact: &Artifact) -> Result<Content> {
        let file = if artifact.expired == Some(true) {
            Err(Content::Nothing("it expired before it was downloaded".into()))
        } else if artifact.size_in_bytes > Some(MAX_DOWNLOAD_BYTES) {
            Err(Content::Nothing(storage::Error::TooLarge(MAX_DOWNLOAD_BYTES).to_string()))
        } else {
            self.on_github(&format!("/actions/artifacts/{}/zip", artifact.id)).await?
        };
        self.read_reports(&artifact.name, file).await
    }

    pub async fn bucket_reports(&self, url: &str) -> Result<Content> {
        let file = self.in_bucket(url).await?;
        self.read_reports(file_name(url), file).await
    }

    /// A log in which no test ran has no format, and may still name the GPUs.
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
        let file = match file {
            Ok(file) => file,
            Err(why) => return Ok(why),
        };
        Ok(match spawn_blocking(move || files::read_log(file, &questions)).await? {
            Ok(log) => Content::Read(log),
            Err(error) => Content::Unreadable(format!("{error:#}")),
        })
    }

    async fn read_reports(&self, name: &str, file: Fetched) -> Result<Content> {
        let name = name.to_owned();
        let ignored = self.source.ignored_files();
        let read = move |file| match files::read_download(&name, file, ignored) {
            Ok(Ok(found)) => Ok(Content::Read(files::merge(found))),
            Ok(Err(why)) => Ok(Content::Nothing(why)),
            Err(error) if error.is::<files::NoRoom>() => Err(error),
            Err(error) => Ok(Content::Unreadable(format!("{error:#}"))),
        };
        spawn_blocking(move || file.map_or_else(Ok, read)).await?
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

fn temporary_file() -> Result<File> {
    tempfile::tempfile()
        .with_context(|| format!("cannot write to {}; set TMPDIR", std::env::temp_dir().display()))
}

pub fn file_name(url: &str) -> &str {
    let path = url.split('?').next().unwrap_or(url);
    path.rsplit('/').next().unwrap_or(path)
}

impl Content {
    /// What is wrong with an artifact of this name that has this content, if anything is.
    pub fn problem_of_artifact(&self, source: &Source, name: &str) -> Option<String> {
        match self {
            Self::Nothing(why) if source.expects_reports_in(name) => Some(why.clone()),
            Self::Unreadable(why) => Some(why.clone()),
            Self::Nothing(_) | Self::Read(_) => None,
        }
    }
}

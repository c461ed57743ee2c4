//! What a downloaded artifact or log holds.

use std::fs::File;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::{
    config::{Config, Source},
    ingest::files,
    model::{Environment, Report},
    reports::{JobLog, LogQuestions, Origins},
    store::ci::job_places::KeptLog,
};

pub enum Content<T = Report> {
    Read(T),
    /// It gave no results; that matters only if some were promised.
    Nothing(String),
    Unreadable(String),
}

/// A file, or why there is none for good.
pub type Fetched<T = Report> = Result<File, Content<T>>;

impl Content {
    pub async fn of_reports(
        config: &Config,
        source: &Source,
        name: &str,
        file: Fetched,
    ) -> Result<Self> {
        let name = name.to_owned();
        let (ignored, runners) = (source.ignored_files(), config.runners.clone());
        let read = move |file| match files::read_download(&name, file, ignored, &runners) {
            Ok(Ok(found)) => Ok(Self::Read(files::merge(found))),
            Ok(Err(why)) => Ok(Self::Nothing(why)),
            Err(error) if error.is::<files::NoRoom>() => Err(error),
            Err(error) => Ok(Self::Unreadable(format!("{error:#}"))),
        };
        spawn_blocking(move || file.map_or_else(Ok, read)).await?
    }

    /// What is wrong with an artifact of this name that has this content, if anything is.
    pub fn problem_of_artifact(&self, source: &Source, name: &str) -> Option<String> {
        match self {
            Self::Nothing(why) if source.expects_reports_in(name) => Some(why.clone()),
            Self::Unreadable(why) => Some(why.clone()),
            Self::Nothing(_) | Self::Read(_) => None,
        }
    }
}

impl Content<JobLog> {
    /// A log in which no test ran has no format, and may still name the GPUs.
    pub async fn of_log(file: Fetched<JobLog>, questions: LogQuestions) -> Result<Self> {
        let file = match file {
            Ok(file) => file,
            Err(why) => return Ok(why),
        };
        Ok(match spawn_blocking(move || files::read_log(file, &questions)).await? {
            Ok(log) => Self::Read(log),
            Err(error) => Self::Unreadable(format!("{error:#}")),
        })
    }
}

/// What a log tells besides its tests.
#[derive(Default)]
pub struct LogFindings {
    pub kept: KeptLog,
    pub origins: Origins,
    pub environment: Environment,
    /// It has been asked for, and another try would give no more.
    pub is_final: bool,
}

impl LogFindings {
    pub fn take_from(content: &mut Content<JobLog>) -> Self {
        let findings = match content {
            Content::Read(log) => {
                let end = log.end.take();
                let note = end.is_none().then(|| "Its log is empty, or is not text.".to_owned());
                Self {
                    kept: KeptLog { end, note },
                    origins: std::mem::take(&mut log.origins),
                    environment: std::mem::take(&mut log.report.environment),
                    ..Self::default()
                }
            }
            Content::Nothing(why) => Self::lacking(format!("Its log is missing: {why}.")),
            Content::Unreadable(why) => Self::lacking(format!("Its log cannot be read: {why}.")),
        };
        Self { is_final: true, ..findings }
    }

    pub fn unread() -> Self {
        Self::lacking("Its log has not been read.".to_owned())
    }

    fn lacking(note: String) -> Self {
        Self { kept: KeptLog { end: None, note: Some(note) }, ..Self::default() }
    }
}

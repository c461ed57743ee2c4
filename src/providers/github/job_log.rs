//! A job's log: what is asked of it, and what is kept of it. Also reads the failed jobs that have no
//! tests to gather, such as builds.

use anyhow::{Context as _, Result};

use super::{
    context::Context,
    downloads::{Content, Downloads},
};
use crate::{
    config::{LogUse, Source},
    ingest::{job_outcomes::PlacedJob, placement::Placer},
    model::Job,
    reports::{EndSearch, JobLog, LogQuestions, Origins},
    store::ci::{
        job_places::{self, KeptLog},
        jobs, origins,
    },
};

pub fn questions(context: &Context, placer: Placer<'_>, job: &Job) -> LogQuestions {
    let search = || EndSearch {
        patterns: context.config.key_lines.clone(),
        failed_step_began: job.failed_step_began(),
    };
    LogQuestions { end: job.has_failed().then(search), parent: placer.parent_pattern(job) }
}

/// What a log tells besides its tests.
#[derive(Default)]
pub struct LogFindings {
    pub kept: KeptLog,
    pub origins: Origins,
}

impl LogFindings {
    pub fn take_from(content: &mut Content<JobLog>) -> Self {
        match content {
            Content::Read(log) => {
                let end = log.end.take();
                let note = end.is_none().then(|| "Its log is empty, or is not text.".to_owned());
                Self { kept: KeptLog { end, note }, origins: std::mem::take(&mut log.origins) }
            }
            Content::Nothing(why) => Self::lacking(format!("Its log is missing: {why}.")),
            Content::Unreadable(why) => Self::lacking(format!("Its log cannot be read: {why}.")),
        }
    }

    pub fn unread() -> Self {
        Self::lacking("Its log has not been read.".to_owned())
    }

    fn lacking(note: String) -> Self {
        Self { kept: KeptLog { end: None, note: Some(note) }, ..Self::default() }
    }
}

pub async fn read_failed(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    id: i64,
) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let found =
        jobs::find(&mut context.store.routine_db().await?, pipeline.id, &id.to_string()).await?;
    let job = found.context("the job is not stored")?;
    let placer = context.placer(source, &pipeline);
    let placement = placer.place(Some(&job), "");
    let placed = PlacedJob { pipeline: &pipeline, job: &job, placement: &placement };

    let mut findings = LogFindings::unread();
    let mut setback = None;
    if placement.log != LogUse::Never {
        let downloads = Downloads { context, source, repository: &repository.name };
        let questions = questions(context, placer, &job);
        match downloads.log(&job.provider_id, placement.log_url.as_deref(), questions).await {
            Ok(mut content) => findings = LogFindings::take_from(&mut content),
            // The job is red whether or not its log ever comes, so that much is stored now.
            Err(error) => setback = Some(error),
        }
    }
    placed.save_origins(&mut context.store.routine_db().await?, &findings.origins).await?;
    let mut transaction = context.store.begin_routine().await?;
    job_places::save_log(&mut transaction, job.id, &findings.kept).await?;
    placed.save_outcome(&mut transaction).await?;
    transaction.commit().await?;
    origins::fill_in_commits(&mut context.store.routine_db().await?, pipeline.id).await?;
    setback.map_or(Ok(()), Err)
}

//! A job's log: what is asked of it, and what is kept of it. Also reads the logs of jobs that have no
//! tests to gather: failed builds, and passes whose environment is needed.

use anyhow::Result;

use super::{
    context::Context,
    downloads::{Content, Downloads},
    task::Task,
};
use crate::{
    config::{LogUse, Source},
    ingest::{job_outcomes::PlacedJob, placement::Placer},
    model::{Environment, Job, StoredJob, StoredPipeline},
    reports::{EndSearch, JobLog, LogQuestions, Origins},
    store::{
        Db,
        ci::{
            environments::{self, UnreadPass},
            job_places::{self, KeptLog},
            origins,
        },
    },
};

pub fn questions(context: &Context, placer: Placer<'_>, job: &Job) -> LogQuestions {
    let search = || EndSearch {
        patterns: context.config.key_lines.clone(),
        failed_step_began: job.failed_step_began(),
    };
    LogQuestions { end: job.has_failed().then(search), ..placer.log_questions(job) }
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

pub async fn read_failed(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    id: i64,
) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let job = context.job(&pipeline, id).await?;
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
    let mut db = context.store.routine_db().await?;
    placed.save_origins(&mut db, &findings.origins).await?;
    environments::save_of_job(&mut db, job.id, &findings.environment, findings.is_final).await?;
    drop(db);
    let mut transaction = context.store.begin_routine().await?;
    job_places::save_log(&mut transaction, job.id, &findings.kept).await?;
    placed.save_outcome(&mut transaction).await?;
    queue_last_pass(&mut transaction, source, &pipeline, &job).await?;
    transaction.commit().await?;
    origins::fill_in_commits(&mut context.store.routine_db().await?, pipeline.id).await?;
    setback.map_or(Ok(()), Err)
}

/// Most passing jobs' logs are never read. That of the last pass before a failure is, since it
/// tells what has changed. Whichever of the two jobs is stored later asks for it.
pub async fn queue_last_pass(
    db: &mut Db,
    source: &Source,
    pipeline: &StoredPipeline,
    job: &StoredJob,
) -> Result<()> {
    let Some(pass) = environments::unread_pass_beside(db, job.id).await? else { return Ok(()) };
    let UnreadPass { provider_id, pipeline_provider_id, name } = pass;
    let task = Task::Environment {
        workflow_run: pipeline_provider_id.parse()?,
        id: provider_id.parse()?,
        name,
    };
    task.enqueue_for(db, source, pipeline).await
}

pub async fn read_environment(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    id: i64,
) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let job = context.job(&pipeline, id).await?;
    let placer = context.placer(source, &pipeline);
    let placement = placer.place(Some(&job), "");
    if placement.log == LogUse::Never {
        return Ok(());
    }
    let downloads = Downloads { context, source, repository: &repository.name };
    let questions = placer.log_questions(&job);
    let mut content =
        downloads.log(&job.provider_id, placement.log_url.as_deref(), questions).await?;
    let mut db = context.store.routine_db().await?;
    let mut environment = environments::of_job(&mut db, job.id).await?;
    environment.overrule_with(&LogFindings::take_from(&mut content).environment);
    Ok(environments::save_of_job(&mut db, job.id, &environment, true).await?)
}

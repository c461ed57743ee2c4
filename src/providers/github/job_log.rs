//! Reads the logs of jobs that have no tests to gather: failed builds, and passes whose environment is needed.

use anyhow::Result;

use super::{context::Context, downloads::Downloads, task::Task};
use crate::{
    config::{LogUse, Source},
    ingest::job_outcomes::PlacedJob,
    model::{Repository, StoredJob, StoredPipeline},
    providers::content::LogFindings,
    store::{
        Db,
        ci::{
            environments::{self, UnreadPass},
            job_places, origins,
        },
    },
};

async fn findings_of(
    context: &Context,
    source: &Source,
    (pipeline, repository): &(StoredPipeline, Repository),
    job: &StoredJob,
) -> Result<LogFindings> {
    let placer = context.placer(source, pipeline);
    let placement = placer.place(Some(job), "");
    if placement.log == LogUse::Never {
        return Ok(LogFindings::unread());
    }
    let downloads = Downloads { context, source, repository: &repository.name };
    let questions = placer.log_questions(&context.config, job);
    let mut content =
        downloads.log(&job.provider_id, placement.log_url.as_deref(), questions).await?;
    Ok(LogFindings::take_from(&mut content))
}

pub async fn read_failed(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    id: i64,
) -> Result<()> {
    let home = context.pipeline(&workflow_run.to_string()).await?;
    let pipeline = &home.0;
    let job = context.job(pipeline, id).await?;
    let placement = context.placer(source, pipeline).place(Some(&job), "");
    let placed = PlacedJob { pipeline, job: &job, placement: &placement };

    // The job is red whether or not its log ever comes, so that much is stored now.
    let (findings, setback) = match findings_of(context, source, &home, &job).await {
        Ok(findings) => (findings, None),
        Err(error) => (LogFindings::unread(), Some(error)),
    };
    let mut db = context.store.routine_db().await?;
    placed.save_origins(&mut db, &findings.origins).await?;
    environments::save_of_job(&mut db, job.id, &findings.environment, findings.is_final).await?;
    drop(db);
    let mut transaction = context.store.begin_routine().await?;
    job_places::save_log(&mut transaction, job.id, &findings.kept).await?;
    placed.save_outcome(&mut transaction).await?;
    queue_last_pass(&mut transaction, source, pipeline, &job).await?;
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
    let home = context.pipeline(&workflow_run.to_string()).await?;
    let job = context.job(&home.0, id).await?;
    let findings = findings_of(context, source, &home, &job).await?;
    let mut db = context.store.routine_db().await?;
    let mut environment = environments::of_job(&mut db, job.id).await?;
    environment.overrule_with(&findings.environment);
    Ok(environments::save_of_job(&mut db, job.id, &environment, findings.is_final).await?)
}

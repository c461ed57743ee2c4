//! Reads a job's results: its artifacts, else its reports in a bucket, and its log where that adds
//! something.

use anyhow::{Context as _, Result};

use super::{
    context::Context,
    downloads::{self, Downloads},
    job_log,
    task::WantedJob,
};
use crate::{config::Source, model::JobState, providers::gathered::Gathered, store::ci::origins};

pub async fn read(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    wanted: &WantedJob,
) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let job = context.job(&pipeline, wanted.id).await?;
    if job.state == JobState::Read {
        return Ok(());
    }

    let placer = context.placer(source, &pipeline);
    let downloads = Downloads { context, source, repository: &repository.name };
    let mut gathered = Gathered::new(placer, &pipeline, job.clone());
    for artifact in &wanted.artifacts {
        let content = downloads.artifact(artifact).await;
        let content = content.with_context(|| format!("artifact {}", artifact.name))?;
        gathered.add_artifact(source, artifact.id.to_string(), &artifact.name, content);
    }
    let placement = gathered.placement();
    // A bucket is asked only for what GitHub lacks.
    if let Some(url) = placement.reports_url.as_ref().filter(|_| !gathered.has_reports()) {
        let content = downloads.bucket_reports(url).await;
        if let Some(report) = gathered.report_or_note("its reports", content)? {
            gathered.add_report(downloads::file_name(url), report);
        }
    }
    let is_of_tests = placement.expects_tests() || gathered.has_reports();
    if (is_of_tests || job.has_failed()) && gathered.needs_log(&placement) {
        let questions = placer.log_questions(&context.config, &job);
        let log = downloads.log(&job.provider_id, placement.log_url.as_deref(), questions).await;
        gathered.add_log(log)?;
    }

    let (mut transaction, mut merged) = gathered.begin_saving(&context.store, is_of_tests).await?;
    merged.shares_artifact = wanted.shares_artifact;
    gathered.save(&mut transaction, merged).await?;
    if gathered.setback.is_none() && (job.has_failed() || !gathered.has_read_log()) {
        job_log::queue_last_pass(&mut transaction, source, &pipeline, &job).await?;
    }
    transaction.commit().await?;
    if gathered.own_placement().is_commit_in_log {
        origins::fill_in_commits(&mut context.store.routine_db().await?, pipeline.id).await?;
    }
    gathered.setback.map_or(Ok(()), Err)
}

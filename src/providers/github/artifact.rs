//! Reads an artifact that cannot be read together with its job: several jobs may have uploaded it,
//! or its job's other artifacts belong elsewhere.

use anyhow::Result;

use super::{attribution, context::Context, downloads::Downloads};
use crate::{
    clients::github::wire::Artifact,
    config::Source,
    ingest::job_results,
    model::{Job, Report, StoredJob, sortable_key},
    providers::content::Content,
    store::{
        ci::{
            artifacts::{self, Handled},
            jobs,
        },
        recording::reports::{self, NewReport},
    },
    triage::retries::Attempt,
};

const UNPLACEABLE: &str =
    "jobs of several branches may have uploaded it, so their logs are read instead";

pub async fn read(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    artifact: &Artifact,
) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let mut record =
        Handled { provider_id: artifact.id.to_string(), name: &artifact.name, problem: None };
    let mut db = context.store.db().await?;
    if artifacts::handled(&mut db, pipeline.id).await?.contains(&record.provider_id) {
        return Ok(());
    }
    let stored_jobs = jobs::of_pipeline(&mut db, pipeline.id).await?;
    drop(db);

    let placer = context.placer(source, &pipeline);
    let all_jobs: Vec<Job> = stored_jobs.iter().map(|stored| stored.job.clone()).collect();
    let uploaders =
        attribution::uploaders(&artifact.name, artifact.created_at, &all_jobs, placer.targets);
    let only_uploader = match uploaders.as_slice() {
        [job] => stored_jobs.iter().find(|stored| stored.provider_id == job.provider_id),
        _ => None,
    };
    let Some(placement) = placer.place_shared(&uploaders, &artifact.name) else {
        record.problem = Some(UNPLACEABLE.to_owned());
        let mut db = context.store.db().await?;
        artifacts::record(&mut db, &pipeline, &record).await?;
        return Ok(());
    };
    let downloads = Downloads { context, source, repository: &repository.name };
    let content = downloads.artifact(artifact).await?;
    record.problem = content.problem_of_artifact(source, &artifact.name);

    let mut transaction = context.store.begin().await?;
    if let Content::Read(mut report) = content {
        let sheets = std::mem::take(&mut report.comparisons);
        let has_only_sheets = !sheets.is_empty() && report.counts().total() == 0;
        job_results::save_sheets(&mut transaction, &pipeline, &placement, sheets, placer.targets)
            .await?;
        if !has_only_sheets {
            let (lane, run) = job_results::locate(&mut transaction, &pipeline, &placement).await?;
            let report = new_report(artifact, only_uploader, report);
            reports::save(&mut transaction, &lane, &run, &[report]).await?;
        }
    }
    artifacts::record(&mut transaction, &pipeline, &record).await?;
    Ok(transaction.commit().await?)
}

fn new_report(artifact: &Artifact, uploader: Option<&StoredJob>, report: Report) -> NewReport {
    let attempt = match uploader {
        Some(job) => Attempt::new(&job.name, job.attempt.into()),
        // With its job unknown, nothing shows that it is a retry of anything.
        None => Attempt::new(&artifact.name, 0),
    };
    NewReport {
        key: sortable_key("artifact", &artifact.id.to_string()),
        name: artifact.name.clone(),
        job_id: uploader.map(|job| job.id),
        attempt,
        report,
    }
}

//! Lists the jobs and artifacts of a build that has ended, and queues the reading of them.

use anyhow::Result;
use chrono::Utc;

use super::{
    Context,
    task::{Task, WantedJob},
};
use crate::{
    clients::{
        buildkite::wire::Artifact,
        rest::{Kind, or_none},
    },
    config::Source,
    ingest::job_outcomes::PlacedJob,
    model::{Job, JobState, ProviderName, StoredJob},
    store::{
        ci::{job_places, jobs, pipelines},
        operations::incidents,
    },
};

pub async fn read(context: &Context, source: &Source, name: &str, number: i64) -> Result<()> {
    let repository = context.repository(source).await?;
    let Some(build) = or_none(context.client.build(name, number).await)? else { return Ok(()) };
    let told = build.to_pipeline(name);
    if !told.finished {
        return Ok(());
    }
    let mut db = context.store.db().await?;
    let pipeline = match pipelines::find(&mut db, told.provider, &told.provider_id).await? {
        Some(known) if known.finished => known,
        // A watch has seen it end. Its own task reads it, and is queued together with the news.
        _ => {
            drop(db);
            let mut transaction = context.store.begin().await?;
            pipelines::save(&mut transaction, repository.id, &told).await?;
            let ended = pipelines::of(&mut transaction, told.provider, &told.provider_id).await?;
            Task::to_read(&ended)?.enqueue_for(&mut transaction, source, &ended).await?;
            return Ok(transaction.commit().await?);
        }
    };
    let stored = jobs::of_pipeline(&mut db, pipeline.id).await?;
    drop(db);

    let placer = context.placer(source, &pipeline);
    let mut all_jobs = build.to_jobs();
    for job in &mut all_jobs {
        let is_read = |known: &StoredJob| {
            known.provider_id == job.provider_id && known.state == JobState::Read
        };
        job.state = match placer.state_of(job) {
            _ if stored.iter().any(is_read) => JobState::Read,
            JobState::Wanted if was_never_started(job) => JobState::Other,
            state => state,
        };
    }
    let has_wanted = all_jobs.iter().any(|job| job.state == JobState::Wanted);
    let artifacts = match has_wanted && source.has_artifacts() {
        true => list_artifacts(context, source, name, number).await?,
        false => Vec::new(),
    };

    let mut passes = Vec::new();
    let mut transaction = context.store.begin_routine().await?;
    for job in all_jobs.iter().filter(|job| job.state != JobState::Read) {
        let id = jobs::save(&mut transaction, &pipeline, job).await?;
        let job = StoredJob { id, job: job.clone() };
        let placement = placer.place(Some(&job), "");
        let placed = PlacedJob { pipeline: &pipeline, job: &job, placement: &placement };
        placed.save_place(&mut transaction).await?;
        jobs::set_muted(&mut transaction, id, placement.muted).await?;
        let lacks_log = placed.is_kept()
            && job.has_failed()
            && job_places::log_of(&mut transaction, id).await?.is_none();
        if job.state == JobState::Wanted || lacks_log {
            let own = artifacts.iter().filter(|artifact| artifact.job_id == job.provider_id);
            let wanted = WantedJob {
                build: pipeline.provider_id.clone(),
                id: job.provider_id.clone(),
                name: job.name.clone(),
                has_failed: job.has_failed(),
                has_lost_its_agent: build.has_lost_the_agent_of(&job.provider_id),
                artifacts: own.filter(|_| job.state == JobState::Wanted).cloned().collect(),
            };
            Task::Job(wanted).enqueue_for(&mut transaction, source, &pipeline).await?;
        }
        if placed.is_kept() && job.has_succeeded() {
            passes.push((job, placement));
        }
    }
    transaction.commit().await?;

    // A pass is known without its log, which may have to wait for minutes.
    for (job, placement) in &passes {
        let mut transaction = context.store.begin_routine().await?;
        PlacedJob { pipeline: &pipeline, job, placement }.save_outcome(&mut transaction).await?;
        transaction.commit().await?;
    }
    let mut db = context.store.db().await?;
    let all_have_ended = all_jobs.iter().all(|job| job.conclusion.is_some());
    if all_have_ended || pipeline.has_abandoned_its_jobs(Utc::now()) {
        pipelines::mark_read(&mut db, &pipeline).await?;
    } else {
        pipelines::mark_unread(&mut db, &pipeline).await?;
    }
    Ok(())
}

fn was_never_started(job: &Job) -> bool {
    job.started_at.is_none() && job.conclusion.as_deref() == Some("cancelled")
}

/// Those that the source would download.
async fn list_artifacts(
    context: &Context,
    source: &Source,
    name: &str,
    number: i64,
) -> Result<Vec<Artifact>> {
    let mut found = match or_none(context.client.artifacts(name, number).await) {
        // The logs are worth reading all the same.
        Err(error) if error.kind == Kind::Forbidden => {
            let subject = format!("{}'s artifacts", ProviderName::Buildkite);
            incidents::record(&mut context.store.db().await?, &subject, &error.message).await?;
            Vec::new()
        }
        answer => answer?.unwrap_or_default(),
    };
    found.retain(|artifact| source.downloads_file(&artifact.path, artifact.file_size.unwrap_or(0)));
    Ok(found)
}

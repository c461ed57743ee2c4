//! Lists a finished workflow run's jobs and artifacts, and queues the reading of them.

use anyhow::Result;
use chrono::Utc;
use foldhash::{HashMap, HashSet};

use super::{
    attribution,
    context::Context,
    job_log, lists,
    task::{Task, WantedJob},
};
use crate::{
    clients::github::wire,
    config::Source,
    ingest::{job_outcomes::PlacedJob, placement::Placer},
    model::{Job, JobState, StoredJob, StoredPipeline},
    store::ci::{artifacts, job_places, jobs, origins, pipelines},
};

pub async fn read(context: &Context, source: &Source, workflow_run: i64) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let mut db = context.store.db().await?;
    let handled = artifacts::handled(&mut db, pipeline.id).await?;
    let stored = jobs::of_pipeline(&mut db, pipeline.id).await?;
    drop(db);

    let placer = context.placer(source, &pipeline);
    let url = context.github.url(&repository.name, &format!("/actions/runs/{workflow_run}"));
    let mut all_jobs = list_jobs(context, &url).await?;
    for job in &mut all_jobs {
        let known = stored.iter().find(|known| known.provider_id == job.provider_id);
        let is_read = known.is_some_and(|known| known.state == JobState::Read);
        job.state = if is_read { JobState::Read } else { placer.state_of(job) };
    }
    let mut unhandled = list_artifacts(context, source, &url, &all_jobs).await?;
    unhandled.retain(|artifact| !handled.contains(&artifact.id.to_string()));
    let mut plan = ReadingPlan::new(placer, &all_jobs, unhandled);

    let repository = repository.id;
    let created_at = pipeline.created_at;
    let mut without_tests = Vec::new();
    let mut transaction = context.store.begin_routine().await?;
    for job in &mut all_jobs {
        let artifacts = plan.with_job.remove(&job.provider_id).unwrap_or_default();
        if !artifacts.is_empty() {
            job.state = JobState::Wanted;
        } else if plan.split_jobs.contains(&job.provider_id) {
            job.state = JobState::Read;
        }
        let id = jobs::save(&mut transaction, &pipeline, job).await?;
        let stored = StoredJob { id, job: job.clone() };
        let placement = placer.place(Some(job), "");
        let placed = PlacedJob { pipeline: &pipeline, job: &stored, placement: &placement };
        placed.save_place(&mut transaction).await?;
        if job.state == JobState::Wanted {
            let job = WantedJob {
                id: job.provider_id.parse()?,
                name: job.name.clone(),
                artifacts,
                shares_artifact: plan.sharing_jobs.contains(&job.provider_id),
            };
            let task = Task::Job { repository, workflow_run, created_at, job };
            task.enqueue_for(&mut transaction, source, &pipeline).await?;
        } else if placed.is_kept() {
            without_tests.push(stored);
        }
    }
    for artifact in plan.on_their_own {
        let task = Task::Artifact { repository, workflow_run, created_at, artifact };
        task.enqueue_for(&mut transaction, source, &pipeline).await?;
    }
    transaction.commit().await?;

    for job in &without_tests {
        conclude(context, placer, &pipeline, workflow_run, job).await?;
    }
    let mut db = context.store.db().await?;
    origins::join_parts(&mut db, repository).await?;
    origins::fill_in_commits(&mut db, pipeline.id).await?;
    let all_have_ended = all_jobs.iter().all(|job| job.conclusion.is_some());
    if all_have_ended || pipeline.has_abandoned_its_jobs(Utc::now()) {
        pipelines::mark_read(&mut db, &pipeline).await?;
    }
    Ok(())
}

/// A job that leaves no tests to gather needs its log only if it failed. Each has a transaction of
/// its own, since one run's jobs may be of several projects.
async fn conclude(
    context: &Context,
    placer: Placer<'_>,
    pipeline: &StoredPipeline,
    workflow_run: i64,
    job: &StoredJob,
) -> Result<()> {
    let mut transaction = context.store.begin_routine().await?;
    if job.has_succeeded() {
        let placement = placer.place(Some(job), "");
        PlacedJob { pipeline, job, placement: &placement }.save_outcome(&mut transaction).await?;
        job_log::queue_last_pass(&mut transaction, placer.source, pipeline, job).await?;
    } else if job.has_failed() && job_places::log_of(&mut transaction, job.id).await?.is_none() {
        let (id, name) = (job.provider_id.parse()?, job.name.clone());
        let task = Task::FailedJob { workflow_run, created_at: pipeline.created_at, id, name };
        task.enqueue_for(&mut transaction, placer.source, pipeline).await?;
    }
    Ok(transaction.commit().await?)
}

async fn list_jobs(context: &Context, run_url: &str) -> Result<Vec<Job>> {
    let listed: Vec<wire::Job> =
        lists::all(context, &format!("{run_url}/jobs?filter=all&per_page=100")).await?;
    let jobs: Vec<Job> = listed.into_iter().map(Job::from).collect();
    Ok(attribution::without_copies(&jobs))
}

/// Those that the source would download.
async fn list_artifacts(
    context: &Context,
    source: &Source,
    run_url: &str,
    jobs: &[Job],
) -> Result<Vec<wire::Artifact>> {
    let may_have_reports =
        !source.has_only_rules() || jobs.iter().any(|job| job.state == JobState::Wanted);
    if !source.has_artifacts() || !may_have_reports {
        return Ok(Vec::new());
    }
    let mut found: Vec<wire::Artifact> =
        lists::all(context, &format!("{run_url}/artifacts?per_page=100")).await?;
    found.retain(|artifact| source.downloads(&artifact.name, artifact.size_in_bytes.unwrap_or(0)));
    Ok(found)
}

/// Which artifacts are read together with which job. Jobs go by GitHub's ids.
#[derive(Default)]
struct ReadingPlan {
    with_job: HashMap<String, Vec<wire::Artifact>>,
    on_their_own: Vec<wire::Artifact>,
    /// Jobs that may have uploaded one of `on_their_own`.
    sharing_jobs: HashSet<String>,
    /// Jobs whose artifacts go to several lanes, so that each is read on its own.
    split_jobs: HashSet<String>,
}

impl ReadingPlan {
    fn new(placer: Placer<'_>, jobs: &[Job], artifacts: Vec<wire::Artifact>) -> Self {
        let mut plan = Self::default();
        for artifact in artifacts {
            plan.add(placer, jobs, artifact);
        }
        for job in jobs {
            plan.split_if_in_several_lanes(placer, job);
        }
        plan
    }

    fn add(&mut self, placer: Placer<'_>, jobs: &[Job], artifact: wire::Artifact) {
        let uploaders =
            attribution::uploaders(&artifact.name, artifact.created_at, jobs, placer.targets);
        let admits = |job: Option<&Job>| placer.admits(&placer.place(job, &artifact.name));
        let is_wanted = if uploaders.is_empty() {
            admits(None)
        } else {
            uploaders.iter().all(|job| job.conclusion.is_some() && admits(Some(job)))
        };
        if !is_wanted {
            return;
        }
        match uploaders.as_slice() {
            [job] if job.state != JobState::Read => {
                self.with_job.entry(job.provider_id.clone()).or_default().push(artifact);
            }
            others => {
                self.sharing_jobs.extend(others.iter().map(|job| job.provider_id.clone()));
                self.on_their_own.push(artifact);
            }
        }
    }

    fn split_if_in_several_lanes(&mut self, placer: Placer<'_>, job: &Job) {
        let Some(artifacts) = self.with_job.get_mut(&job.provider_id) else { return };
        let placements: Vec<_> =
            artifacts.iter().map(|artifact| placer.place(Some(job), &artifact.name)).collect();
        if placements.windows(2).any(|pair| !pair[0].is_same_lane(&pair[1])) {
            self.on_their_own.append(artifacts);
            self.split_jobs.insert(job.provider_id.clone());
        }
    }
}

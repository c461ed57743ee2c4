//! Lists a finished workflow run's jobs and artifacts, and queues the reading of them.

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use foldhash::{HashMap, HashSet};

use super::{Worker, job::Wanted, task::Task};
use crate::{
    clients::github::{self, wire},
    config::Source,
    ingest::{attribution, placement::Placer},
    model::{Job, JobState, Purpose, RepositoryId},
    store::ci::{artifacts, jobs, repositories, workflow_runs},
};

/// A run can show as finished while jobs are still going. One that stays so has been abandoned.
const WAIT_FOR_JOBS: TimeDelta = TimeDelta::days(2);

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    id: i64,
) -> Result<()> {
    let mut db = worker.store.db().await?;
    let name = repositories::get(&mut db, repository).await?.name;
    let run = workflow_runs::get(&mut db, id).await?;
    let handled = artifacts::handled_ids(&mut db, id).await?;
    let stored = jobs::of_workflow_run(&mut db, id).await?;
    drop(db);

    let placer = Placer { source, targets: &worker.config.targets, run: &run };
    let url =
        |path: &str| worker.github.url(&name, &format!("/actions/runs/{id}/{path}per_page=100"));
    let listed = or_empty(worker.github.all::<wire::Job>(&url("jobs?filter=all&")).await)?;
    let mut all_jobs =
        attribution::without_copies(&listed.into_iter().map(Job::from).collect::<Vec<_>>());
    for job in &mut all_jobs {
        let is_read =
            stored.iter().any(|known| known.id == job.id && known.state == JobState::Read);
        job.state = if is_read { JobState::Read } else { state_of(placer, job) };
    }

    let may_have_reports =
        !source.has_only_rules() || all_jobs.iter().any(|job| job.state == JobState::Wanted);
    let mut found = match source.has_artifacts() && may_have_reports {
        true => or_empty(worker.github.all::<wire::Artifact>(&url("artifacts?")).await)?,
        false => Vec::new(),
    };
    found.retain(|artifact| {
        !handled.contains(&artifact.id)
            && source.downloads(&artifact.name, artifact.size_in_bytes.unwrap_or(0))
    });
    let Sorted { mut of_job, apart, sharing, read_apart } = sort(placer, &all_jobs, found);

    let mut transaction = worker.store.begin().await?;
    let (workflow_run, created_at) = (id, run.created_at);
    for job in &mut all_jobs {
        let artifacts = of_job.remove(&job.id).unwrap_or_default();
        if !artifacts.is_empty() {
            job.state = JobState::Wanted;
        } else if read_apart.contains(&job.id) {
            job.state = JobState::Read;
        }
        jobs::save(&mut transaction, id, job).await?;
        if job.state == JobState::Wanted {
            let job = Wanted {
                id: job.id,
                name: job.name.clone(),
                artifacts,
                shares_artifact: sharing.contains(&job.id),
            };
            Task::Job { repository, workflow_run, created_at, job }
                .enqueue(&mut transaction, source)
                .await?;
        }
    }
    for artifact in apart {
        Task::Artifact { repository, workflow_run, created_at, artifact }
            .enqueue(&mut transaction, source)
            .await?;
    }
    if all_jobs.iter().all(|job| job.conclusion.is_some())
        || Utc::now() - run.updated_at > WAIT_FOR_JOBS
    {
        workflow_runs::mark_read(&mut transaction, &run).await?;
    }
    Ok(transaction.commit().await?)
}

fn state_of(placer: Placer<'_>, job: &Job) -> JobState {
    let placement = placer.place(Some(job), "");
    match placer.admits(&placement) {
        _ if placement.purpose == Purpose::Ignored => JobState::Ignored,
        _ if !job.has_run() => JobState::Other,
        true if placer.expects_tests(job, &placement) => JobState::Wanted,
        false if placer.is_on_gpu(job) => JobState::Unplaced,
        _ => JobState::Other,
    }
}

#[derive(Default)]
struct Sorted {
    /// Those that are read together with their job.
    of_job: HashMap<i64, Vec<wire::Artifact>>,
    apart: Vec<wire::Artifact>,
    /// Jobs that may have uploaded one of `apart`.
    sharing: HashSet<i64>,
    /// Jobs whose artifacts go to several lanes.
    read_apart: HashSet<i64>,
}

fn sort(placer: Placer<'_>, jobs: &[Job], artifacts: Vec<wire::Artifact>) -> Sorted {
    let mut sorted = Sorted::default();
    for artifact in artifacts {
        let uploaders =
            attribution::uploaders(&artifact.name, artifact.created_at, jobs, placer.targets);
        let admits = |job: Option<&Job>| placer.admits(&placer.place(job, &artifact.name));
        match uploaders.as_slice() {
            [] if !admits(None) => {}
            all if all.iter().any(|job| job.conclusion.is_none() || !admits(Some(job))) => {}
            [job] if job.state != JobState::Read => {
                sorted.of_job.entry(job.id).or_default().push(artifact)
            }
            several => {
                sorted.sharing.extend(several.iter().map(|job| job.id));
                sorted.apart.push(artifact);
            }
        }
    }
    for job in jobs {
        let own = sorted.of_job.get(&job.id).into_iter().flatten();
        let placements: Vec<_> =
            own.map(|artifact| placer.place(Some(job), &artifact.name)).collect();
        if placements.windows(2).any(|pair| !pair[0].is_same_lane(&pair[1])) {
            sorted.apart.extend(sorted.of_job.remove(&job.id).into_iter().flatten());
            sorted.read_apart.insert(job.id);
        }
    }
    sorted
}

/// A run may have been deleted since it was listed.
fn or_empty<T>(answer: Result<Vec<T>, github::Error>) -> Result<Vec<T>, github::Error> {
    github::or_none(answer).map(Option::unwrap_or_default)
}

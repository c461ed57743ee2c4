//! Reads the check runs and statuses that other CI systems have put on a commit.

use anyhow::Result;

use super::Worker;
use crate::{
    clients::github::checks::{CheckRun, Status},
    config::Source,
    ingest::{job_results::Origin, placement::Placer},
    model::{Job, JobState, Purpose, RepositoryId},
    reports::jenkins,
    store::ci::{jobs, repositories, workflow_runs},
};

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    id: i64,
) -> Result<()> {
    let mut db = worker.store.db().await?;
    let name = repositories::get(&mut db, repository).await?.name;
    let sha = workflow_runs::get(&mut db, id).await?.head_sha;
    drop(db);
    let url = |path: &str| worker.github.url(&name, &format!("/commits/{sha}/{path}per_page=100"));
    let checks = worker.changed::<CheckRun>(url("check-runs?filter=all&")).await?;
    let statuses = worker.changed::<Status>(url("statuses?")).await?;

    let mut transaction = worker.store.begin().await?;
    checks.mark_seen(&mut transaction).await?;
    statuses.mark_seen(&mut transaction).await?;
    for status in statuses.rows.into_iter().filter_map(Status::into_job) {
        jobs::save(&mut transaction, id, &status).await?;
    }
    let mut checks: Vec<(Job, String)> = checks
        .rows
        .into_iter()
        .filter(|check| !check.is_of_actions())
        .map(CheckRun::into_job)
        .collect();
    checks.sort_by_key(|(job, _)| job.id);
    if let Some(first) = checks.iter().filter_map(|(job, _)| job.started_at).min() {
        workflow_runs::date_checks(&mut transaction, id, first).await?;
    }
    let run = workflow_runs::get(&mut transaction, id).await?;
    let placer = Placer { source, targets: &worker.config.targets, run: &run };
    let mut known = jobs::of_workflow_run(&mut transaction, id).await?;

    for (mut job, text) in checks {
        let title = job.failed_step.as_deref().unwrap_or_default();
        let report = jenkins::read(title, &text).filter(|_| job.has_run());
        let stored = known.iter().find(|known| known.id == job.id);
        // Jenkins overwrites a check that a build publishes twice.
        if stored.is_some_and(|stored| {
            stored.state == JobState::Read && stored.completed_at == job.completed_at
        }) {
            continue;
        }
        let earlier = known
            .iter()
            .filter(|other| other.id > 0 && other.name == job.name)
            .map(|other| other.attempt)
            .max();
        job.attempt = stored.map_or(earlier.unwrap_or(0) + 1, |stored| stored.attempt);
        job.has_test_step = report.is_some();
        let placement = placer.place(Some(&job), "");
        job.state = match report {
            None => JobState::Other,
            Some(_) if placement.purpose == Purpose::Ignored => JobState::Ignored,
            Some(_) if placer.admits(&placement) => JobState::Read,
            Some(_) => JobState::Unplaced,
        };
        jobs::save(&mut transaction, id, &job).await?;
        if let Some(report) = report.filter(|_| job.state == JobState::Read) {
            let origin = Origin { repository, run: &run };
            origin
                .save_job(
                    &mut transaction,
                    &job,
                    &placement,
                    Some((job.name.clone(), report)),
                    false,
                )
                .await?;
        }
        known.push(job);
    }
    workflow_runs::mark_read(&mut transaction, &run).await?;
    Ok(transaction.commit().await?)
}

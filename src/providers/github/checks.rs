//! Reads the check runs and statuses that other CI systems have put on a commit.

use anyhow::Result;
use chrono::Utc;

use super::{context::Context, lists};
use crate::{
    clients::github::checks::{CheckRun, Status},
    config::Source,
    ingest::{
        job_outcomes::PlacedJob,
        job_results::{self, JobResults, NamedReport},
        placement::Placer,
    },
    model::{Job, JobState, Purpose, ReportedAs, StoredJob, StoredPipeline},
    providers::jenkins::links,
    reports::jenkins,
    store::{
        Db,
        ci::{jobs, pipelines, rechecks},
    },
    triage::rechecks::{Checks, next_look},
};

pub async fn read(context: &Context, source: &Source, provider_id: &str) -> Result<()> {
    let (pipeline, repository) = context.pipeline(provider_id).await?;
    let commit = context.github.url(&repository.name, &format!("/commits/{}", pipeline.head_sha));
    let checks_url = format!("{commit}/check-runs?filter=all&per_page=100");
    let statuses_url = format!("{commit}/statuses?per_page=100");
    let checks = lists::changed::<CheckRun>(context, checks_url).await?;
    let statuses = lists::remembered::<Status>(context, statuses_url).await?;
    let has_pending_status = Status::any_is_pending(&statuses);

    let mut transaction = context.store.begin().await?;
    checks.mark_seen(&mut transaction).await?;
    for status in statuses.into_iter().filter_map(Status::into_job) {
        jobs::save(&mut transaction, &pipeline, &status).await?;
    }
    let mut checks = checks.rows;
    checks.retain(|check| !check.is_of_actions());
    // Checks of one name are numbered as attempts, in the order in which they were made.
    checks.sort_by_key(|check| check.id);
    let checks: Vec<(Job, String)> = checks.into_iter().map(CheckRun::into_job).collect();
    if let Some(first) = checks.iter().filter_map(|(job, _)| job.started_at).min() {
        pipelines::correct(&mut transaction, pipeline.id, first, &pipeline.event).await?;
    }

    let as_first_loaded = pipeline.clone();
    // Once more, for its date.
    let pipeline = pipelines::get(&mut transaction, pipeline.id).await?;
    let placer = context.placer(source, &pipeline);
    let mut known = jobs::of_pipeline(&mut transaction, pipeline.id).await?;
    known.retain(|job| job.reported_as == ReportedAs::Check);
    for (mut job, text) in checks {
        let stored = known.iter().find(|known| known.provider_id == job.provider_id);
        // Jenkins overwrites a check that a build publishes twice.
        let is_unchanged = stored.is_some_and(|stored| {
            stored.state == JobState::Read && stored.completed_at == job.completed_at
        });
        if is_unchanged {
            continue;
        }
        job.attempt = match stored {
            Some(stored) => stored.attempt,
            None => next_attempt(&known, &job.name),
        };
        let saved = save_check(&mut transaction, &pipeline, placer, job, &text).await?;
        known.push(saved);
    }
    pipelines::mark_read(&mut transaction, &pipeline).await?;
    let all = jobs::of_pipeline(&mut transaction, pipeline.id).await?;
    links::follow(&mut transaction, &context.config, source, &pipeline).await?;
    let next = next_look(state_of(&all, has_pending_status), pipeline.updated_at, Utc::now());
    rechecks::plan(&mut transaction, &as_first_loaded, next).await?;
    Ok(transaction.commit().await?)
}

fn state_of(checks: &[StoredJob], has_pending_status: bool) -> Checks {
    if has_pending_status || checks.iter().any(|check| check.conclusion.is_none()) {
        return Checks::Running;
    }
    // A status has only the time at which it was set.
    let ends = checks.iter().filter_map(|check| check.completed_at.or(check.started_at));
    ends.max().map_or(Checks::NotBegun, Checks::EndedAt)
}

fn next_attempt(known: &[StoredJob], name: &str) -> i32 {
    let earlier = known.iter().filter(|job| job.name == name).map(|job| job.attempt);
    earlier.max().unwrap_or(0) + 1
}

/// Stores a check as a job, with the results that its text names.
async fn save_check(
    db: &mut Db,
    pipeline: &StoredPipeline,
    placer: Placer<'_>,
    mut job: Job,
    text: &str,
) -> Result<StoredJob> {
    let title = job.failed_step.as_deref().unwrap_or_default();
    let report = jenkins::read(title, text).filter(|_| job.has_run());
    job.has_test_step = report.is_some();
    let placement = placer.place(Some(&job), "");
    job.state = match report {
        None => JobState::Other,
        Some(_) if placement.purpose == Purpose::Ignored => JobState::Ignored,
        Some(_) if placer.admits(&placement) => JobState::Read,
        Some(_) => JobState::Unplaced,
    };
    let id = jobs::save(db, pipeline, &job).await?;
    let job = StoredJob { id, job };
    if let Some(report) = report
        && job.state == JobState::Read
    {
        let report = Some(NamedReport { name: job.name.clone(), report });
        let results = JobResults { report, may_be_elsewhere: false };
        job_results::save(db, pipeline, &job, &placement, results).await?;
        PlacedJob { pipeline, job: &job, placement: &placement }.save_outcome(db).await?;
    }
    Ok(job)
}

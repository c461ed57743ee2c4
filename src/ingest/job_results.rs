//! Stores what a job left, or that it left nothing, in the lane where it belongs.

use anyhow::Result;

use super::{parity, placement::Placement};
use crate::{
    model::{Comparison, Lane, NewRun, Report, RepositoryId, StoredJob, StoredPipeline, Target},
    recognize::Targets,
    store::{
        Db,
        ci::{
            jobs::{self, Findings},
            origins, repositories,
        },
        pulls::pull_requests,
        recording::{
            lost_jobs, moves,
            reports::{self, NewReport},
        },
    },
    triage::retries::Attempt,
};

/// In the lanes of a pull request that could not be identified.
const UNKNOWN_PULL: i32 = 0;

pub struct NamedReport {
    pub name: String,
    pub report: Report,
}

/// All that was found of one job's tests.
pub struct JobResults {
    pub report: Option<NamedReport>,
    /// Some may be in a report that could not be tied to the job, so a failure of the job need not
    /// be the infrastructure's.
    pub may_be_elsewhere: bool,
}

/// Replaces what was stored of the job.
pub async fn save(
    db: &mut Db,
    pipeline: &StoredPipeline,
    job: &StoredJob,
    placement: &Placement,
    results: JobResults,
) -> Result<()> {
    let (lane, run) = locate(db, pipeline, placement).await?;
    let has_failed_test =
        results.report.as_ref().is_some_and(|named| named.report.counts().failed > 0);
    let infrastructure = job.has_failed() && !has_failed_test && !results.may_be_elsewhere;
    let findings = Findings { gpus: &job.gpus, muted: placement.muted, infrastructure };
    jobs::describe(db, job.id, &findings).await?;

    let key = job.report_key();
    moves::remove_of_job(db, job.id, &key).await?;
    match results.report {
        Some(NamedReport { name, report }) => {
            let attempt = Attempt::new(&job.name, job.attempt.into());
            let report = NewReport { key, name, job_id: Some(job.id), attempt, report };
            reports::save(db, &lane, &run, &[report]).await?;
            lost_jobs::drop_runs_of_series(db, job.id).await?;
        }
        None => lost_jobs::save(db, job.id, &lane, infrastructure.then_some(&run)).await?,
    }
    Ok(())
}

/// Stores the parity sheets that a job left.
pub async fn save_sheets(
    db: &mut Db,
    pipeline: &StoredPipeline,
    placement: &Placement,
    sheets: Vec<Comparison>,
    targets: &Targets,
) -> Result<()> {
    if !sheets.is_empty() && placement.target != Target::cuda() {
        let (lane, run) = locate(db, pipeline, placement).await?;
        parity::save(db, &lane, &run, sheets, Some(targets)).await?;
    }
    Ok(())
}

/// The lane and the run for those results of the pipeline that have this placement.
pub async fn locate(
    db: &mut Db,
    pipeline: &StoredPipeline,
    placement: &Placement,
) -> Result<(Lane, NewRun)> {
    let tested = tested_history(db, pipeline, placement).await?;
    let mut run = NewRun {
        key: pipeline.run_key(),
        pipeline: Some(pipeline.id),
        commit: placement.commit.clone(),
        committed_at: None,
        ran_at: pipeline.created_at,
        rocm_version: placement.rocm_version.clone(),
    };
    let tests_own_head = placement.commit.is_none() && tested.repository == pipeline.repository;
    if tests_own_head {
        // A build of Jenkins may have checked out nothing.
        run.commit = Some(pipeline.head_sha.clone()).filter(|sha| !sha.is_empty());
        // A committer's clock that is ahead must not put the run after those that came later.
        run.committed_at = pipeline.committed_at.map(|at| at.min(pipeline.created_at));
    } else if placement.commit.is_none() && placement.is_commit_in_log {
        run.commit = origins::tested_commit(db, pipeline.id, tested.repository).await?;
    }
    let branch = placement.branch.clone().or(tested.base_branch);
    let lane = Lane {
        project: placement.project.clone(),
        repository: Some(tested.repository),
        branch: branch.unwrap_or_else(|| pipeline.head_branch.clone()),
        pull_number: tested.pull_number,
        target: placement.target.clone(),
        variant: placement.variant.clone(),
        purpose: placement.purpose,
    };
    Ok((lane, run))
}

/// The repository, and the pull request if any, that results count for.
struct TestedHistory {
    repository: RepositoryId,
    pull_number: Option<i32>,
    /// The branch that the pull request is for, where that is known.
    base_branch: Option<String>,
}

async fn tested_history(
    db: &mut Db,
    pipeline: &StoredPipeline,
    placement: &Placement,
) -> Result<TestedHistory> {
    let repository = match &placement.repo {
        Some(name) => repositories::find_or_create(db, name.as_str()).await?,
        None => pipeline.repository,
    };
    if let Some(number) = placement.pull {
        let base_branch = pull_requests::base_branch(db, repository, number).await?;
        return Ok(TestedHistory { repository, pull_number: Some(number), base_branch });
    }
    if !pipeline.is_for_pull() {
        return Ok(TestedHistory { repository, pull_number: None, base_branch: None });
    }
    // The number is of the pipeline's own repository, whatever the pull request builds and tests.
    let repository = pipeline.repository;
    let (number, base_branch) = pull_requests::of_head(db, repository, pipeline).await?.unzip();
    let number = number.or(pipeline.pull_number).unwrap_or(UNKNOWN_PULL);
    let base_branch = base_branch.or_else(|| pipeline.base_branch.clone());
    Ok(TestedHistory { repository, pull_number: Some(number), base_branch })
}

//! Stores what a CI job left, or that it left nothing, in the lane where it belongs.

use anyhow::Result;

use super::placement::Placement;
use crate::{
    model::{Comparison, Job, Lane, NewRun, Report, RepositoryId, Target, WorkflowRun},
    recognize::Targets,
    store::{
        Db,
        ci::{jobs, lost_jobs, repositories},
        pulls::pull_requests,
        results::reports::{self, NewReport},
    },
    triage::retries::Attempt,
};

/// A workflow run, with the repository that it ran in.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub repository: RepositoryId,
    pub run: &'a WorkflowRun,
}

impl Origin<'_> {
    pub async fn locate(self, db: &mut Db, placement: &Placement) -> Result<(Lane, NewRun)> {
        let run = self.run;
        let tested = match &placement.repo {
            Some(name) => repositories::find_or_create(db, name.as_str()).await?,
            None => self.repository,
        };
        let own_branch = placement.branch.clone().unwrap_or_else(|| run.head_branch.clone());
        let (repository, branch, pull_number) = if let Some(number) = placement.pull {
            let base = pull_requests::base_branch(db, tested, number).await?;
            (tested, placement.branch.clone().or(base).unwrap_or(own_branch), Some(number))
        } else if run.is_for_pull() {
            // The number is this repository's, whatever the pull request builds and tests.
            match pull_requests::of_head(db, self.repository, run).await? {
                Some((number, base)) => {
                    (self.repository, placement.branch.clone().unwrap_or(base), Some(number))
                }
                None => (self.repository, own_branch, Some(run.pull_number.unwrap_or(0))),
            }
        } else {
            (tested, own_branch, None)
        };
        let tests_own_head = placement.commit.is_none() && repository == self.repository;
        let lane = Lane {
            project: placement.project.clone(),
            repository: Some(repository),
            branch,
            pull_number,
            target: placement.target.clone(),
            variant: placement.variant.clone(),
            purpose: placement.purpose,
        };
        let new_run = NewRun {
            key: format!("actions {:020}", run.id),
            workflow_run_id: Some(run.id),
            commit: if tests_own_head {
                Some(run.head_sha.clone())
            } else {
                placement.commit.clone()
            },
            committed_at: run.committed_at.filter(|_| tests_own_head),
            ran_at: run.created_at,
            rocm_version: placement.rocm_version.clone(),
        };
        Ok((lane, new_run))
    }

    pub async fn save_sheets(
        self,
        db: &mut Db,
        placement: &Placement,
        sheets: Vec<Comparison>,
        targets: &Targets,
    ) -> Result<()> {
        if !sheets.is_empty() && placement.target != Target::cuda() {
            let (lane, run) = self.locate(db, placement).await?;
            super::parity::save(db, &lane, &run, sheets, Some(targets)).await?;
        }
        Ok(())
    }

    /// Replaces what was stored of the job. `is_explained`: its tests may be in a report that could
    /// not be tied to it, so that its failure need not be the infrastructure's.
    pub async fn save_job(
        self,
        db: &mut Db,
        job: &Job,
        placement: &Placement,
        found: Option<(String, Report)>,
        is_explained: bool,
    ) -> Result<()> {
        let (lane, run) = self.locate(db, placement).await?;
        let key = format!("job {:020}", job.id);
        let has_failed_test = found.as_ref().is_some_and(|(_, report)| report.counts().failed > 0);
        let is_infrastructure = job.has_failed() && !has_failed_test && !is_explained;
        jobs::describe(db, job, placement.muted, is_infrastructure).await?;
        reports::remove_of_job(db, job.id, &key).await?;
        match found {
            Some((name, report)) => {
                let attempt = Attempt::new(&job.name, job.attempt.into());
                reports::save(
                    db,
                    &lane,
                    &run,
                    &[NewReport { key, name, job_id: Some(job.id), attempt, report }],
                )
                .await?;
                lost_jobs::absorb_fellows(db, job.id).await?;
            }
            None => lost_jobs::save(db, job.id, &lane, is_infrastructure.then_some(&run)).await?,
        }
        Ok(())
    }
}

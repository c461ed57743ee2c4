//! Gathers a job's results: its artifacts, else its reports in a bucket, and its log where that
//! adds something. They are stored as one report.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    Worker,
    downloads::{self, Content, Downloads},
};
use crate::{
    clients::github::{self, wire::Artifact},
    config::{LogUse, Source},
    ingest::{
        job_results::Origin,
        placement::{Placement, Placer},
    },
    model::{Job, JobState, Report, RepositoryId},
    store::ci::{artifacts, jobs, repositories, workflow_runs},
    triage::retries::{self, Attempt},
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Wanted {
    pub id: i64,
    pub name: String,
    pub artifacts: Vec<Artifact>,
    /// It may have uploaded an artifact that is read on its own.
    pub shares_artifact: bool,
}

#[derive(Default)]
struct Gathered {
    reports: Vec<(String, Report)>,
    /// Why a place that should have had results had none.
    gaps: Vec<String>,
    damage: Option<String>,
    /// A place could not be reached. What the others gave is stored, and the job is read again.
    setback: Option<anyhow::Error>,
}

impl Gathered {
    fn take(&mut self, place: &str, content: Result<Content>) -> Result<Option<Report>> {
        match content {
            Ok(Content::Reports(report)) => return Ok(Some(report)),
            Ok(Content::Nothing(why)) => self.gaps.push(format!("{place}: {why}")),
            Ok(Content::Unreadable(why)) => self.damage = Some(format!("{place}: {why}")),
            Err(error) => match error.downcast_ref() {
                Some(
                    github::Error::RateLimited { .. }
                    | github::Error::BadToken(_)
                    | github::Error::BadAppKey(_),
                ) => {
                    return Err(error);
                }
                _ => self.setback = Some(error),
            },
        }
        Ok(None)
    }

    fn names(&self) -> String {
        self.reports.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" + ")
    }

    /// A crash writes no report, and a log's list of GPUs narrows a family to its chip.
    fn needs_log(&self, job: &Job, placement: &Placement) -> bool {
        let is_useful = self.reports.is_empty()
            || self.reports.iter().any(|(_, report)| report.truncated)
            || job.conclusion.as_deref() != Some("success")
            || placement.is_vague();
        placement.log == LogUse::Always || (placement.log == LogUse::WhenUseful && is_useful)
    }
}

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    workflow_run: i64,
    wanted: &Wanted,
) -> Result<()> {
    let mut db = worker.store.db().await?;
    let name = repositories::get(&mut db, repository).await?.name;
    let run = workflow_runs::get(&mut db, workflow_run).await?;
    let all_jobs = jobs::of_workflow_run(&mut db, workflow_run).await?;
    drop(db);
    let mut job =
        all_jobs.into_iter().find(|job| job.id == wanted.id).context("the job is not stored")?;
    if job.state == JobState::Read {
        return Ok(());
    }

    let placer = Placer { source, targets: &worker.config.targets, run: &run };
    let downloads = Downloads { worker, source, repository: &name };
    let (mut gathered, mut artifact_problems) = (Gathered::default(), Vec::new());
    for artifact in &wanted.artifacts {
        let content = downloads
            .artifact(artifact)
            .await
            .with_context(|| format!("artifact {}", artifact.name))?;
        artifact_problems.push(match content.of_artifact(source, &artifact.name) {
            Ok(report) => {
                gathered.reports.push((artifact.name.clone(), report));
                None
            }
            Err(problem) => problem,
        });
    }
    let placement = placer.place(Some(&job), &gathered.names());
    if let Some(url) = placement.reports_url.as_ref().filter(|_| gathered.reports.is_empty()) {
        let found = gathered.take("its reports", downloads.bucket_reports(url).await)?;
        gathered.reports.extend(found.map(|report| (downloads::file_name(url).to_owned(), report)));
    }
    let has_tests = placer.expects_tests(&job, &placement) || !gathered.reports.is_empty();
    if has_tests
        && gathered.needs_log(&job, &placement)
        && let Some(mut log) =
            gathered.take("its log", downloads.log(job.id, placement.log_url.as_deref()).await)?
    {
        job.gpus = std::mem::take(&mut log.gpus).into_iter().collect();
        if !log.format.is_empty() {
            gathered.reports.push(("job log".to_owned(), log));
        }
    }

    let names = gathered.names();
    let Gathered { reports, gaps, damage, setback } = gathered;
    // They are all of one try, so a pass in one does not excuse a failure in another.
    let mut merged = retries::merge(
        reports.into_iter().map(|(_, report)| (Attempt::new("", 0), report)).collect(),
    );
    let sheets = std::mem::take(&mut merged.comparisons);
    let has_results = merged.counts().total() > 0;
    let has_tests = has_tests && (has_results || sheets.is_empty());
    let is_unexplained =
        !has_results && job.conclusion.as_deref() == Some("success") && placement.is_by_rule;
    let problem = damage.or((is_unexplained && !gaps.is_empty()).then(|| gaps.join("; ")));

    let mut transaction = worker.store.begin().await?;
    Origin { repository, run: &run }
        .save_sheets(&mut transaction, &placement, sheets, placer.targets)
        .await?;
    if has_tests {
        let placement = placer.place(Some(&job), &names);
        // A report that was lost may well have named the failed tests.
        let is_explained = wanted.shares_artifact || artifact_problems.iter().any(Option::is_some);
        let found = has_results.then_some((names, merged));
        Origin { repository, run: &run }
            .save_job(&mut transaction, &job, &placement, found, is_explained)
            .await?;
    }
    if setback.is_none() {
        for (artifact, problem) in wanted.artifacts.iter().zip(artifact_problems) {
            artifacts::record(
                &mut transaction,
                artifact.id,
                workflow_run,
                &artifact.name,
                problem.as_deref(),
            )
            .await?;
        }
        jobs::mark_read(&mut transaction, job.id, problem.as_deref()).await?;
    }
    transaction.commit().await?;
    setback.map_or(Ok(()), Err)
}

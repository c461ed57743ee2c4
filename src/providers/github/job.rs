//! Gathers a job's results: its artifacts, else its reports in a bucket, and its log where that
//! adds something. They are stored as one report.

use anyhow::{Context as _, Result};

use super::{
    context::Context,
    downloads::{self, Content, Downloads},
    job_log::{self, LogFindings},
    task::WantedJob,
};
use crate::{
    clients::github::{self, wire::Artifact},
    config::{LogUse, Source},
    ingest::{
        job_outcomes::PlacedJob,
        job_results::{self, JobResults, NamedReport},
        placement::Placement,
    },
    model::{Job, JobState},
    reports::LogQuestions,
    store::ci::{
        artifacts::{self, Handled},
        environments, job_places, jobs, origins,
    },
    triage::retries::{self, Attempt},
};

/// Storing more needs plans that fit their number.
const MAX_ROUTINE_RESULTS: i32 = 1000;

pub async fn read(
    context: &Context,
    source: &Source,
    workflow_run: i64,
    wanted: &WantedJob,
) -> Result<()> {
    let (pipeline, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let mut job = context.job(&pipeline, wanted.id).await?;
    if job.state == JobState::Read {
        return Ok(());
    }

    let placer = context.placer(source, &pipeline);
    let downloads = Downloads { context, source, repository: &repository.name };
    let mut gathered = Gathered::default();
    gathered.add_artifacts(&downloads, &wanted.artifacts).await?;
    let placement = placer.place(Some(&job), &gathered.names());
    gathered.add_bucket_reports(&downloads, &placement).await?;
    let should_have_tests = placement.expects_tests() || !gathered.reports.is_empty();
    let mut findings = LogFindings::unread();
    if (should_have_tests || job.has_failed()) && gathered.needs_log(&job, &placement) {
        let questions = job_log::questions(context, placer, &job);
        findings = gathered.add_log(&downloads, &job, &placement, questions).await?;
    }
    findings.kept.note = findings.kept.note.or_else(|| gathered.lost_report());
    let NamedReport { name, mut report } = gathered.take_merged();
    let mut environment = std::mem::take(&mut report.environment);
    environment.overrule_with(&findings.environment);
    if !environment.chips().is_empty() {
        job.job.gpus = environment.chips();
    }
    // Its own outcome must not depend on which artifacts it got to upload.
    let own_placement = placer.place(Some(&job), "");
    let placed = PlacedJob { pipeline: &pipeline, job: &job, placement: &own_placement };
    let mut db = context.store.routine_db().await?;
    placed.save_origins(&mut db, &findings.origins).await?;
    environments::save_of_job(&mut db, job.id, &environment, findings.is_final).await?;
    drop(db);

    let sheets = std::mem::take(&mut report.comparisons);
    let has_results = report.counts().total() > 0;
    let has_only_sheets = !has_results && !sheets.is_empty();

    let mut transaction = match report.counts().total() {
        ..=MAX_ROUTINE_RESULTS if sheets.is_empty() => context.store.begin_routine().await?,
        _ => context.store.begin().await?,
    };
    job_results::save_sheets(&mut transaction, &pipeline, &placement, sheets, placer.targets)
        .await?;
    if should_have_tests && !has_only_sheets {
        // The log's list of GPUs and the names of all reports may tell more of the target.
        let placement = placer.place(Some(&job), &name);
        let results = JobResults {
            report: has_results.then_some(NamedReport { name, report }),
            may_be_elsewhere: wanted.shares_artifact || gathered.has_lost_an_artifact(),
        };
        job_results::save(&mut transaction, &pipeline, &job, &placement, results).await?;
    }
    if job.has_failed() {
        job_places::save_log(&mut transaction, job.id, &findings.kept).await?;
    }
    placed.save_outcome(&mut transaction).await?;
    if gathered.setback.is_none() {
        for artifact in &gathered.artifacts {
            artifacts::record(&mut transaction, &pipeline, artifact).await?;
        }
        let lacks_promised_results = !has_results && job.has_succeeded() && placement.is_by_rule;
        let problem = gathered.problem(lacks_promised_results);
        jobs::mark_read(&mut transaction, job.id, problem.as_deref()).await?;
        if job.has_failed() || !findings.is_final {
            job_log::queue_last_pass(&mut transaction, source, &pipeline, &job).await?;
        }
    }
    transaction.commit().await?;
    if own_placement.is_commit_in_log {
        origins::fill_in_commits(&mut context.store.routine_db().await?, pipeline.id).await?;
    }
    gathered.setback.map_or(Ok(()), Err)
}

#[derive(Default)]
struct Gathered<'a> {
    reports: Vec<NamedReport>,
    artifacts: Vec<Handled<'a>>,
    /// Why a place that should have had results had none.
    gaps: Vec<String>,
    damage: Option<String>,
    /// A place could not be reached. What the others gave is stored, and the job is read again.
    setback: Option<anyhow::Error>,
}

impl<'a> Gathered<'a> {
    async fn add_artifacts(
        &mut self,
        downloads: &Downloads<'_>,
        all: &'a [Artifact],
    ) -> Result<()> {
        for artifact in all {
            let name = &artifact.name;
            let content = downloads.artifact(artifact).await;
            let content = content.with_context(|| format!("artifact {name}"))?;
            let problem = content.problem_of_artifact(downloads.source, name);
            self.artifacts.push(Handled { provider_id: artifact.id.to_string(), name, problem });
            if let Content::Read(report) = content {
                self.reports.push(NamedReport { name: name.clone(), report });
            }
        }
        Ok(())
    }

    /// A bucket is asked only for what GitHub lacks.
    async fn add_bucket_reports(
        &mut self,
        downloads: &Downloads<'_>,
        placement: &Placement,
    ) -> Result<()> {
        if let Some(url) = &placement.reports_url
            && self.reports.is_empty()
        {
            let content = downloads.bucket_reports(url).await;
            if let Some(report) = self.report_or_note("its reports", content)? {
                let name = downloads::file_name(url).to_owned();
                self.reports.push(NamedReport { name, report });
            }
        }
        Ok(())
    }

    /// A crash writes no report, and a log's list of GPUs narrows a family to its chip.
    fn needs_log(&self, job: &Job, placement: &Placement) -> bool {
        let is_useful = self.reports.is_empty()
            || self.reports.iter().any(|named| named.report.truncated)
            || !job.has_succeeded()
            || placement.is_vague();
        placement.log == LogUse::Always || (placement.log == LogUse::WhenUseful && is_useful)
    }

    async fn add_log(
        &mut self,
        downloads: &Downloads<'_>,
        job: &Job,
        placement: &Placement,
        questions: LogQuestions,
    ) -> Result<LogFindings> {
        let mut content =
            downloads.log(&job.provider_id, placement.log_url.as_deref(), questions).await;
        let findings =
            content.as_mut().map_or_else(|_| LogFindings::unread(), LogFindings::take_from);
        if let Some(log) = self.report_or_note("its log", content)?
            && !log.report.format.is_empty()
        {
            self.reports.push(NamedReport { name: "job log".to_owned(), report: log.report });
        }
        Ok(findings)
    }

    /// What a place gave. If it gave nothing, the reason is noted.
    fn report_or_note<T>(&mut self, place: &str, content: Result<Content<T>>) -> Result<Option<T>> {
        match content {
            Ok(Content::Read(report)) => return Ok(Some(report)),
            Ok(Content::Nothing(why)) => self.gaps.push(format!("{place}: {why}")),
            Ok(Content::Unreadable(why)) => self.damage = Some(format!("{place}: {why}")),
            Err(error) if stops_all_requests(&error) => return Err(error),
            Err(error) => self.setback = Some(error),
        }
        Ok(None)
    }

    fn names(&self) -> String {
        let names: Vec<&str> = self.reports.iter().map(|named| named.name.as_str()).collect();
        names.join(" + ")
    }

    fn take_merged(&mut self) -> NamedReport {
        let name = self.names();
        // They are all of one try, so a pass in one does not excuse a failure in another.
        let attempt = Attempt::new("", 0);
        let reports = self.reports.drain(..).map(|named| (attempt, named.report));
        NamedReport { name, report: retries::merge(reports.collect()) }
    }

    /// Such an artifact may well have named the failed tests.
    fn has_lost_an_artifact(&self) -> bool {
        self.artifacts.iter().any(|artifact| artifact.problem.is_some())
    }

    /// A sentence on the first report that could not be read.
    fn lost_report(&self) -> Option<String> {
        let of_artifact = |artifact: &Handled<'_>| {
            Some(format!("{}: {}", artifact.name, artifact.problem.as_ref()?))
        };
        let why = self.artifacts.iter().find_map(of_artifact).or_else(|| self.damage.clone())?;
        Some(format!("A report is damaged or missing ({why})."))
    }

    /// Damage is always a problem. An empty place is one only if results were promised.
    fn problem(&self, lacks_promised_results: bool) -> Option<String> {
        if self.damage.is_none() && lacks_promised_results && !self.gaps.is_empty() {
            return Some(self.gaps.join("; "));
        }
        self.damage.clone()
    }
}

fn stops_all_requests(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(github::Error::stops_all_requests)
}

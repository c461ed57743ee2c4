//! A job's results from all places that have some: its artifacts, a bucket, and its log. They are stored as
//! one report, whichever provider ran the job.

use anyhow::Result;

use super::content::{Content, LogFindings};
use crate::{
    clients::{github, rest},
    config::{LogUse, Source},
    ingest::{
        job_outcomes::PlacedJob,
        job_results::{self, JobResults, NamedReport},
        placement::{Placement, Placer},
    },
    model::{Job, JobState, Report, StoredJob, StoredPipeline},
    reports::JobLog,
    store::{
        Db, Store, Transaction,
        ci::{
            artifacts::{self, Handled},
            environments, job_places, jobs,
        },
    },
    triage::retries::{self, Attempt},
};

/// Storing more needs plans that fit their number.
const MAX_ROUTINE_RESULTS: i32 = 1000;

pub struct Gathered<'a> {
    placer: Placer<'a>,
    pipeline: &'a StoredPipeline,
    pub job: StoredJob,
    reports: Vec<NamedReport>,
    artifacts: Vec<Handled<'a>>,
    findings: LogFindings,
    /// Why a place that should have had results had none.
    gaps: Vec<String>,
    damage: Option<String>,
    /// A place could not be reached. What the others gave is stored, and the job is read again.
    pub setback: Option<anyhow::Error>,
}

/// All that a job left, ready to store.
pub struct Merged {
    pub results: NamedReport,
    /// Otherwise only the job's own outcome is stored.
    pub is_of_tests: bool,
    /// Some results may be in an artifact that is read on its own.
    pub shares_artifact: bool,
}

impl<'a> Gathered<'a> {
    pub fn new(placer: Placer<'a>, pipeline: &'a StoredPipeline, job: StoredJob) -> Self {
        Self {
            placer,
            pipeline,
            job,
            reports: Vec::new(),
            artifacts: Vec::new(),
            findings: LogFindings::unread(),
            gaps: Vec::new(),
            damage: None,
            setback: None,
        }
    }

    /// By the job and by the names of the reports so far.
    pub fn placement(&self) -> Placement {
        self.placer.place(Some(&self.job), &self.names())
    }

    pub fn has_reports(&self) -> bool {
        !self.reports.is_empty()
    }

    pub fn has_read_log(&self) -> bool {
        self.findings.is_final
    }

    pub fn add_report(&mut self, name: &str, report: Report) {
        self.reports.push(NamedReport { name: name.to_owned(), report });
    }

    pub fn add_artifact(
        &mut self,
        source: &Source,
        provider_id: String,
        name: &'a str,
        content: Content,
    ) {
        let problem = content.problem_of_artifact(source, name);
        self.artifacts.push(Handled { provider_id, name, problem });
        if let Content::Read(report) = content {
            self.add_report(name, report);
        }
    }

    pub fn note_damage(&mut self, sentence: String) {
        self.damage = Some(sentence);
    }

    /// A crash writes no report, and a log's list of GPUs narrows a family to its chip.
    pub fn needs_log(&self, placement: &Placement) -> bool {
        let job: &Job = &self.job;
        let is_useful = self.reports.is_empty()
            || self.reports.iter().any(|named| named.report.truncated)
            || !job.has_succeeded()
            || placement.is_vague();
        placement.log == LogUse::Always || (placement.log == LogUse::WhenUseful && is_useful)
    }

    /// Fails only if no other request would fare better.
    pub fn add_log(&mut self, mut content: Result<Content<JobLog>>) -> Result<()> {
        if let Ok(content) = &mut content {
            self.findings = LogFindings::take_from(content);
        }
        if let Some(log) = self.report_or_note("its log", content)?
            && !log.report.format.is_empty()
        {
            self.add_report("job log", log.report);
        }
        Ok(())
    }

    /// What a place gave. If it gave nothing, the reason is noted.
    pub fn report_or_note<T>(
        &mut self,
        place: &str,
        content: Result<Content<T>>,
    ) -> Result<Option<T>> {
        match content {
            Ok(Content::Read(report)) => return Ok(Some(report)),
            Ok(Content::Nothing(why)) => self.gaps.push(format!("{place}: {why}")),
            Ok(Content::Unreadable(why)) => self.damage = Some(format!("{place}: {why}")),
            Err(error) if stops_all_requests(&error) => return Err(error),
            Err(error) => self.setback = Some(error),
        }
        Ok(None)
    }

    /// Stores what the job ran with, which must not be done in a transaction, and then begins the one that
    /// [`Self::save`] needs.
    pub async fn begin_saving(
        &mut self,
        store: &Store,
        is_of_tests: bool,
    ) -> Result<(Transaction, Merged)> {
        if self.findings.kept.note.is_none() {
            self.findings.kept.note = self.lost_report();
        }
        let mut results = self.take_merged();
        let mut environment = std::mem::take(&mut results.report.environment);
        environment.overrule_with(&self.findings.environment);
        if !environment.chips().is_empty() {
            self.job.job.gpus = environment.chips();
        }
        let placement = self.own_placement();
        let placed = PlacedJob { pipeline: self.pipeline, job: &self.job, placement: &placement };
        let mut db = store.routine_db().await?;
        placed.save_origins(&mut db, &self.findings.origins).await?;
        environments::save_of_job(&mut db, self.job.id, &environment, self.findings.is_final)
            .await?;
        drop(db);

        let report = &results.report;
        let is_routine =
            report.comparisons.is_empty() && report.counts().total() <= MAX_ROUTINE_RESULTS;
        let transaction =
            if is_routine { store.begin_routine().await? } else { store.begin().await? };
        Ok((transaction, Merged { results, is_of_tests, shares_artifact: false }))
    }

    pub async fn save(&self, db: &mut Db, merged: Merged) -> Result<()> {
        let Self { pipeline, job, placer, .. } = self;
        let NamedReport { name, mut report } = merged.results;
        // The log's list of GPUs and the names of all reports may tell more of the target.
        let placement = placer.place(Some(job), &name);
        let sheets = std::mem::take(&mut report.comparisons);
        let has_results = report.counts().total() > 0;
        let has_only_sheets = !has_results && !sheets.is_empty();
        job_results::save_sheets(db, pipeline, &placement, sheets, placer.targets).await?;
        if merged.is_of_tests && !has_only_sheets {
            let results = JobResults {
                report: has_results.then_some(NamedReport { name, report }),
                may_be_elsewhere: merged.shares_artifact || self.has_lost_an_artifact(),
            };
            job_results::save(db, pipeline, job, &placement, results).await?;
        }
        if job.has_failed() {
            job_places::save_log(db, job.id, &self.findings.kept).await?;
        }
        PlacedJob { pipeline, job, placement: &self.own_placement() }.save_outcome(db).await?;
        if self.setback.is_some() {
            return Ok(());
        }
        for artifact in &self.artifacts {
            artifacts::record(db, pipeline, artifact).await?;
        }
        // A job that no rule has placed stays on record as such.
        if merged.is_of_tests || job.state == JobState::Wanted {
            let lacks_promised_results =
                !has_results && job.has_succeeded() && placement.is_by_rule;
            jobs::mark_read(db, job.id, self.problem(lacks_promised_results).as_deref()).await?;
        }
        Ok(())
    }

    /// The job's own outcome must not depend on which artifacts it got to upload.
    pub fn own_placement(&self) -> Placement {
        self.placer.place(Some(&self.job), "")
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
        || error.downcast_ref().is_some_and(rest::Error::stops_all_requests)
}

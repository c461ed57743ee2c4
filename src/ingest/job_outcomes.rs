//! Gives each job its place, and stores how it ended as if it were a test. Job failures thus get
//! their causes, histories and tickets from the code that gives tests theirs.

use anyhow::Result;

use super::{job_results, placement::Placement};
use crate::{
    model::{
        FailureKind, JobFailure, Lane, LineShape, NewRun, Outcome, Purpose, Report, ReportedAs,
        StoredJob, StoredPipeline, TestName, TestResult, Took, Trace, sortable_key,
    },
    reports::Origins,
    store::{
        Db,
        ci::{
            job_places::{self, JobPlace, OUTCOME_FORMAT},
            jobs, origins, repositories,
        },
        recording::{
            lane_facts::{self, LaneFacts},
            moves,
            reports::{self, NewReport},
        },
    },
    triage::{job_failures::FailedJob, retries::Attempt},
};

/// A job, and where the rules put it.
#[derive(Clone, Copy)]
pub struct PlacedJob<'a> {
    pub pipeline: &'a StoredPipeline,
    pub job: &'a StoredJob,
    pub placement: &'a Placement,
}

struct Located {
    lane: Lane,
    run: NewRun,
    has_moved: bool,
}

struct Ending {
    failure: Option<JobFailure>,
    excerpt: Option<String>,
    /// It ran to its end or to its time limit. Otherwise its time says nothing of its speed.
    has_done_its_work: bool,
    /// It had got past its setup by then.
    has_timed_out: bool,
}

impl PlacedJob<'_> {
    /// Jobs that are ignored, or that only gather evidence for skips, say nothing of the branch.
    pub fn is_kept(&self) -> bool {
        let is_of_ours = self.job.reported_as == ReportedAs::Job || self.job.has_test_step;
        self.placement.purpose == Purpose::Health && is_of_ours
    }

    /// Puts it in its pipeline's grid, before anything of it has been read.
    pub async fn save_place(&self, db: &mut Db) -> Result<()> {
        self.locate(db).await.map(drop)
    }

    /// `None` for a job that is not kept.
    async fn locate(&self, db: &mut Db) -> Result<Option<Located>> {
        if !self.is_kept() {
            job_places::save(db, self.job.id, None).await?;
            return Ok(None);
        }
        let Placement { role, component, shard, os, time_limit_minutes, .. } = self.placement;
        let (mut lane, run) = job_results::locate(db, self.pipeline, self.placement).await?;
        lane.purpose = Purpose::Jobs;
        lane.target = self.placement.asked.clone();
        lane.variant = self.placement.job_variant();
        let place = JobPlace {
            lane: &lane,
            role: *role,
            component,
            shard: *shard,
            os: *os,
            time_limit_minutes: *time_limit_minutes,
        };
        let has_moved = job_places::save(db, self.job.id, Some(&place)).await?;
        Ok(Some(Located { lane, run, has_moved }))
    }

    /// From its stored reports, and what was kept of its log. Must be called in a transaction.
    pub async fn save_outcome(&self, db: &mut Db) -> Result<()> {
        let job = self.job;
        let key = sortable_key("outcome", &job.provider_id);
        let Some(Located { lane, run, has_moved }) = self.locate(db).await? else {
            return Ok(moves::remove_of_job(db, job.id, &key).await?);
        };
        let ending = self.ending(db).await?;
        let failure = &ending.failure;
        let has_changed =
            job_places::save_failure(db, job.id, failure.as_ref(), ending.has_timed_out).await?;
        let is_stored = jobs::whereabouts(db, job.id).await?.iter().any(|place| place.lane == lane);
        if has_moved || has_changed || !is_stored {
            moves::remove_of_job(db, job.id, &key).await?;
            if self.is_worth_storing(&lane, failure.is_some()) {
                let report = self.report(key, ending);
                reports::save(db, &lane, &run, &[report]).await?;
            }
        }
        self.describe_lanes(db).await
    }

    /// Tells the lanes that hold its results of its component and OS.
    pub async fn describe_lanes(&self, db: &mut Db) -> Result<()> {
        let Placement { project, component, os, asked, .. } = self.placement;
        let facts = LaneFacts { project, component, os: *os, asked };
        Ok(lane_facts::learn_from(db, self.job.id, &facts).await?)
    }

    /// A cancelled job shows nothing. On a pull request, a pass matters only after a failed try.
    fn is_worth_storing(&self, lane: &Lane, has_failure: bool) -> bool {
        let has_ended = self.job.has_succeeded() || self.job.has_failed();
        has_failure || (has_ended && (lane.pull_number.is_none() || self.job.attempt > 1))
    }

    async fn ending(&self, db: &mut Db) -> Result<Ending> {
        if !self.job.has_failed() {
            return Ok(Ending {
                failure: None,
                excerpt: None,
                has_done_its_work: true,
                has_timed_out: false,
            });
        }
        let log = job_places::log_of(db, self.job.id).await?.unwrap_or_default();
        let reported = job_places::reported(db, self.job.id).await?;
        let failed = FailedJob {
            role: self.placement.role,
            component: &self.placement.component,
            // A check has its summary there.
            failed_step: self.job.failed_step.as_deref().filter(|_| !self.pipeline.is_checks),
            steps: &self.job.steps,
            log: log.end.as_ref(),
            has_results: reported.has_results,
            has_failed_test: reported.has_failed_test,
            has_timed_out: self.job.has_timed_out(),
        };
        let failure = failed.failure();
        let has_done_its_work = match &failure {
            Some(failure) => failure.kind == FailureKind::Timeout,
            None => !reported.is_cut_off,
        };
        let says_so = self.job.has_timed_out()
            || log.end.as_ref().is_some_and(|end| end.shape == LineShape::Timeout);
        let has_timed_out =
            says_so && failure.as_ref().is_none_or(|failure| failure.kind != FailureKind::Setup);
        Ok(Ending {
            failure,
            excerpt: log.end.map(|end| end.excerpt),
            has_done_its_work,
            has_timed_out,
        })
    }

    /// A job that its failed tests explain has got past all else, and so counts as passed here.
    fn report(&self, key: String, ending: Ending) -> NewReport {
        let job = self.job;
        let took =
            Took::between(job.started_at, job.completed_at).filter(|_| ending.has_done_its_work);
        let result = match ending.failure {
            None => TestResult::bare(Outcome::Passed).taking(took),
            Some(failure) => TestResult {
                outcome: Outcome::Failed,
                message: Some(failure.message.into()),
                trace: ending.excerpt.map(Trace::from),
                took,
            },
        };
        let name = TestName::of_job(&self.placement.component, self.placement.shard);
        let mut report = Report { format: OUTCOME_FORMAT.into(), ..Report::default() };
        report.results.record(&name.file, name.name, result);
        let attempt = Attempt::new(&job.name, job.attempt.into());
        NewReport { key, name: job.name.clone(), job_id: Some(job.id), attempt, report }
    }

    /// Stores what its log says of its pipeline. It needs no transaction.
    pub async fn save_origins(&self, db: &mut Db, found: &Origins) -> Result<()> {
        let pipeline = self.pipeline;
        if let Some(parent) = &found.parent
            && origins::save_parent(db, pipeline.id, parent).await?
        {
            origins::join_parts(db, pipeline.repository).await?;
        }
        let Some(tested) = self.placement.checked_out_repo() else { return Ok(()) };
        let mut checkouts = found.checkouts.iter();
        if let Some((_, commit)) = checkouts.find(|(name, _)| name.eq_ignore_ascii_case(tested)) {
            let repository = repositories::find_or_create(db, tested).await?;
            origins::save_commit(db, pipeline.id, repository, commit).await?;
        }
        Ok(())
    }
}

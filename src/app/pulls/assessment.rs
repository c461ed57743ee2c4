//! What CI says of a pull request: what was not tested, and a verdict for each failure.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::failures::{self, Judge, PullFailure};
use crate::{
    app::{
        LiveLane, Result,
        ci::{Whole, grids},
    },
    model::{
        CauseId, FailureKind, JobId, Os, PipelineId, PullBrief, PullId, Target, jobs_and_tests,
    },
    recognize::Targets,
    store::{
        Db,
        caches::{Question, memory},
        ci::wholes,
        failures::causes,
        pulls::failed_tests,
        results::{lanes, runs::RunSummary},
    },
    triage::{
        grid::{CellState, Grid, Untested},
        pulls::{
            baseline,
            headline::{self, Outcome, Standing},
            verdict::Verdict,
        },
    },
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Assessment {
    pub summary: String,
    /// All that should have run did, and each failure is excused.
    pub clear: bool,
    pub standing: Standing,
    pub untested: Vec<Untested>,
    /// The latest of each of its lanes of tests.
    pub runs: Vec<RunSummary>,
    /// Of tests and of jobs, the most pressing first.
    pub failures: Vec<PullFailure>,
    /// The job failures among them.
    pub jobs: Vec<PullJob>,
    /// The latest of each workflow.
    pub pipelines: Vec<PullPipeline>,
    #[serde(skip)]
    pub titles: BTreeMap<CauseId, String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullJob {
    pub id: JobId,
    pub job: String,
    pub component: Option<String>,
    pub os: Os,
    pub target: Target,
    pub kind: FailureKind,
    pub verdict: Verdict,
    pub evidence: String,
    pub cause: Option<CauseId>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullPipeline {
    #[serde(flatten)]
    pub whole: Whole,
    /// A cell is new if one of its failures has that verdict.
    #[serde(flatten)]
    pub grid: Grid,
}

/// The failures that have one cause and one verdict.
pub struct CauseRow<'a> {
    pub cause: Option<CauseId>,
    pub title: &'a str,
    pub verdict: Verdict,
    pub failures: Vec<&'a PullFailure>,
}

impl CauseRow<'_> {
    pub fn components(&self) -> Vec<&str> {
        let names = self.failures.iter().filter_map(|failure| failure.component.as_deref());
        Vec::from_iter(BTreeSet::from_iter(names))
    }

    pub fn platforms(&self) -> Vec<String> {
        let names = self.failures.iter().map(|failure| failure.os.with(&failure.target));
        Vec::from_iter(BTreeSet::from_iter(names))
    }

    pub fn cost(&self) -> String {
        let tests = self.failures.iter().filter(|failure| failure.test_id.is_some()).count();
        let jobs = self.failures.iter().filter(|failure| failure.kind.is_some()).count();
        jobs_and_tests(jobs as i64, tests as i64)
    }

    /// Whether the failure at this place is of another job than the one before it.
    pub fn starts_a_job(&self, &index: &usize) -> bool {
        let place = |index: usize| (self.failures[index].run, self.failures[index].job_id);
        index == 0 || place(index) != place(index - 1)
    }
}

#[derive(Hash)]
struct OfPull(PullId);

impl Question for OfPull {
    type Answer = Assessment;
}

impl Assessment {
    pub async fn of(db: &mut Db, targets: &Targets, pull: &PullBrief) -> Result<Self> {
        let slot = memory::until_write(db, &OfPull(pull.id)).await?;
        slot.get_or_try_init(|| Self::read(db, targets, pull)).await.cloned()
    }

    pub(super) async fn read(db: &mut Db, targets: &Targets, pull: &PullBrief) -> Result<Self> {
        let ids = wholes::latest_of_pull(db, pull).await?;
        let runs = failed_tests::latest_runs(db, pull).await?;
        let failures = judge(db, targets, pull, &runs, &ids).await?;
        let pipelines = read_pipelines(db, targets, &ids, &failures).await?;
        let untested = Vec::from_iter(pipelines.iter().flat_map(|one| one.grid.untested.clone()));
        let outcome = Outcome {
            verdicts: failures.iter().map(|failure| failure.verdict).collect(),
            failed_gates: pipelines.iter().flat_map(|one| one.grid.failed_gates()).collect(),
            untested: &untested,
            is_running: pipelines.iter().any(PullPipeline::is_running),
            runs: count_runs(pull, &runs),
        };
        let named = Vec::from_iter(failures.iter().filter_map(|failure| failure.cause));
        let titles = causes::titled(db, &named).await?;
        Ok(Self {
            summary: outcome.headline(),
            clear: outcome.standing() == Standing::Clear,
            standing: outcome.standing(),
            jobs: failures.iter().filter_map(PullJob::of).collect(),
            titles: titles.into_iter().map(|cause| (cause.id, cause.title)).collect(),
            untested,
            runs,
            failures,
            pipelines,
        })
    }

    /// The most pressing first.
    pub fn by_cause(&self) -> Vec<CauseRow<'_>> {
        let mut rows: Vec<CauseRow<'_>> = Vec::new();
        for failure in &self.failures {
            let is_its_row = |row: &&mut CauseRow<'_>| {
                row.cause.is_some() && (row.cause, row.verdict) == (failure.cause, failure.verdict)
            };
            match rows.iter_mut().find(is_its_row) {
                Some(row) => row.failures.push(failure),
                None => rows.push(CauseRow {
                    cause: failure.cause,
                    title: failure
                        .cause
                        .and_then(|id| self.titles.get(&id))
                        .unwrap_or(&failure.test),
                    verdict: failure.verdict,
                    failures: vec![failure],
                }),
            }
        }
        rows
    }
}

impl PullJob {
    fn of(failure: &PullFailure) -> Option<Self> {
        Some(Self {
            id: failure.job_id?,
            job: failure.test.clone(),
            component: failure.component.clone(),
            os: failure.os,
            target: failure.target.clone(),
            kind: failure.kind?,
            verdict: failure.verdict,
            evidence: failure.evidence.clone(),
            cause: failure.cause,
        })
    }
}

impl PullPipeline {
    fn is_running(&self) -> bool {
        self.whole.is_running || self.grid.all_cells().any(|cell| cell.state == CellState::Running)
    }
}

async fn judge(
    db: &mut Db,
    targets: &Targets,
    pull: &PullBrief,
    runs: &[RunSummary],
    wholes: &[PipelineId],
) -> Result<Vec<PullFailure>> {
    let of_jobs = failed_tests::runs_of_failed_jobs(db, pull, wholes).await?;
    let mut failures = failures::of_unread_jobs(db, runs).await?;
    let red = runs.iter().chain(&of_jobs).filter(|run| run.counts.failed + run.counts.flaky > 0);
    let red = Vec::from_iter(red);
    if !red.is_empty() {
        let base = base_lanes(db, pull, targets).await?;
        let judge = Judge::new(db, pull, &base, targets, &red).await?;
        for run in red {
            failures.extend(judge.run(db, run).await?);
        }
    }
    failures.sort_by_key(PullFailure::urgency);
    Ok(failures)
}

async fn read_pipelines(
    db: &mut Db,
    targets: &Targets,
    ids: &[PipelineId],
    failures: &[PullFailure],
) -> Result<Vec<PullPipeline>> {
    let new = failures.iter().filter(|failure| failure.verdict == Verdict::New);
    let jobs_with_new = BTreeSet::from_iter(new.filter_map(|failure| failure.job_id));
    let mut pipelines = Vec::new();
    for whole in wholes::get(db, ids).await? {
        let mut grid = grids::bare(db, targets, &whole).await?;
        grids::explain(db, &mut grid).await?;
        for cell in grid.checks.iter_mut().chain(&mut grid.cells) {
            cell.is_new = cell.failed_jobs.iter().any(|job| jobs_with_new.contains(job));
        }
        pipelines.push(PullPipeline { whole, grid });
    }
    Ok(pipelines)
}

/// The lanes of the branch that it lands on, wherever they ran, in the order of their targets.
pub(super) async fn base_lanes(
    db: &mut Db,
    pull: &PullBrief,
    targets: &Targets,
) -> Result<Vec<LiveLane>> {
    let branch = baseline::branch(pull);
    let is_of_its_repository = |lane: &LiveLane| match lane.repository_id {
        Some(repository) => repository == pull.repository_id,
        // Imported results may name only their project.
        None => lane.project == pull.project,
    };
    let mut base = lanes::live_with_jobs(db, None).await?;
    base.retain(|lane| is_of_its_repository(lane) && Some(lane.branch.as_str()) == branch);
    base.sort_by_cached_key(|lane| targets.sort_key(&lane.target));
    Ok(base)
}

fn count_runs(pull: &PullBrief, runs: &[RunSummary]) -> headline::Runs {
    let is_outdated = |run: &RunSummary| run.commit.as_ref().is_some_and(|sha| *sha != pull.head);
    let doubtful = runs.iter().filter(|run| !run.complete || is_outdated(run)).count();
    headline::Runs { all: runs.len(), doubtful }
}

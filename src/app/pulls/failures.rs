//! Gathers the evidence about the failures in one run of a pull request, and has each judged.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{LiveLane, Result},
    model::{CauseId, Outcome, PullBrief, RunId, Target, TestId},
    recognize::{Targets, cut, repro},
    store::{
        Db,
        failures::diagnosis::{self, Depth},
        pulls::failed_tests::{self, Execution, Executions, FailedTest, Period},
        results::{outcomes::TestKey, run_details, runs::RunSummary},
    },
    triage::{
        machine::Machines,
        pulls::{
            baseline::{self, BaseHistory, BaseRun, Setup},
            state,
            verdict::{self, Facts, Ruling, Verdict},
        },
    },
};

/// More than anyone reads; the rest count as unjudged.
const MAX_JUDGED: i64 = 300;
const MAX_CAUSES_DIAGNOSED: usize = 20;
const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PullFailure {
    /// For a failure outside the tests, the job's name.
    pub test: String,
    pub test_id: Option<TestId>,
    pub target: Target,
    pub verdict: Verdict,
    pub evidence: String,
    pub message: String,
    pub cause: Option<CauseId>,
    pub command: Option<String>,
    pub run: RunId,
    pub base_run: Option<RunId>,
    pub job_url: Option<String>,
}

impl PullFailure {
    fn new(name: String, run: &RunSummary, ruling: Ruling) -> Self {
        Self {
            test: name,
            test_id: None,
            target: run.target.clone(),
            verdict: ruling.verdict,
            evidence: ruling.evidence,
            message: String::new(),
            cause: None,
            command: None,
            run: run.id,
            base_run: ruling.base_run,
            job_url: None,
        }
    }

    fn of_test(test: &FailedTest, run: &RunSummary, ruling: Ruling) -> Self {
        Self {
            test_id: Some(test.key.test),
            message: cut(&test.message, MAX_MESSAGE_BYTES).to_owned(),
            cause: Some(test.cause),
            command: repro::command(&test.name, [test.message.as_str(), &test.trace]),
            job_url: test.job_url.clone(),
            ..Self::new(test.name.to_string(), run, ruling)
        }
    }
}

/// Its failed tests, then the jobs that failed without one. `base` are the lanes of the base branch.
pub async fn of_run(
    db: &mut Db,
    pull: &PullBrief,
    run: &RunSummary,
    base: &[LiveLane],
    targets: &Targets,
) -> Result<Vec<PullFailure>> {
    let mut failures = judge_tests(db, pull, run, base, targets).await?;
    let unjudged = (run.counts.failed as usize).saturating_sub(failures.len());
    if unjudged > 0 {
        failures.push(PullFailure::new(format!("{unjudged} more"), run, verdict::of_unjudged()));
    }
    for job in run_details::jobs(db, &[run.id]).await? {
        if job.infrastructure && !job.is_superseded {
            let ruling = verdict::of_job(job.failed_step.as_deref());
            failures
                .push(PullFailure { job_url: job.url, ..PullFailure::new(job.name, run, ruling) });
        }
    }
    Ok(failures)
}

async fn judge_tests(
    db: &mut Db,
    pull: &PullBrief,
    run: &RunSummary,
    base: &[LiveLane],
    targets: &Targets,
) -> Result<Vec<PullFailure>> {
    let tests = failed_tests::of_run(db, run, MAX_JUDGED).await?;
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let lanes = lanes_to_compare(run, base, targets);
    let evidence = read_lanes(db, pull, run, &lanes, &tests).await?;
    let causes: BTreeSet<CauseId> = tests.iter().map(|test| test.cause).collect();
    let causes: Vec<CauseId> = causes.into_iter().take(MAX_CAUSES_DIAGNOSED).collect();
    let diagnoses = diagnosis::of_causes(db, &causes, &lanes, Depth::GLANCE, targets).await?;

    let judge = |test: &FailedTest| {
        let histories: Vec<_> = evidence.iter().map(|lane| lane.history_of(test)).collect();
        let diagnosis = diagnoses.get(&test.cause);
        let bad_machine = diagnosis.and_then(|found| bad_machine(&found.machines, test));
        let facts = Facts {
            at: run.ran_at,
            target: &run.target,
            passed_on_retry: test.outcome == Outcome::Flaky,
            pull_branch: &pull.branch,
            base_branch: lanes.first().map_or(&pull.branch, |lane| &lane.branch),
            base: &histories,
            tickets: &test.tickets,
            bad_machine: bad_machine.as_deref(),
        };
        PullFailure::of_test(test, run, verdict::of_test(&facts, targets))
    };
    Ok(tests.iter().map(judge).collect())
}

/// The nearest first.
fn lanes_to_compare(run: &RunSummary, base: &[LiveLane], targets: &Targets) -> Vec<LiveLane> {
    fn setup_of(lane: &LiveLane) -> Setup<'_> {
        Setup { target: &lane.target, variant: &lane.variant }
    }
    let of_project = base.iter().filter(|lane| lane.project == run.project).collect();
    let own = Setup { target: &run.target, variant: &run.variant };
    baseline::nearest_first(of_project, setup_of, own, targets).into_iter().cloned().collect()
}

/// What one lane of the base branch knows of the failed tests.
struct LaneEvidence<'a> {
    target: &'a Target,
    executions: Executions,
}

impl LaneEvidence<'_> {
    fn history_of(&self, test: &FailedTest) -> BaseHistory<'_> {
        let compare = |execution: &Execution| BaseRun {
            run: execution.run,
            at: execution.at,
            outcome: execution.outcome,
            has_same_cause: execution.cause == Some(test.cause),
        };
        let executions = self.executions.get(&test.key.test).into_iter().flatten();
        BaseHistory { target: self.target, runs: executions.map(compare).collect() }
    }
}

/// Reads one lane after another, for the tests that are still without a baseline.
async fn read_lanes<'a>(
    db: &mut Db,
    pull: &PullBrief,
    run: &RunSummary,
    lanes: &'a [LiveLane],
    tests: &[FailedTest],
) -> Result<Vec<LaneEvidence<'a>>> {
    let period = Period { around: run.ran_at, before: pull.landed_at.map(state::in_branch_from) };
    let mut pending: Vec<TestKey> = tests.iter().map(|test| test.key).collect();
    let mut evidence = Vec::new();
    for lane in lanes {
        if pending.is_empty() {
            break;
        }
        let executions = failed_tests::executions(db, lane.id, period, &pending).await?;
        if !baseline::asks_every_lane(&run.target) {
            pending.retain(|key| !executions.contains_key(&key.test));
        }
        evidence.push(LaneEvidence { target: &lane.target, executions });
    }
    Ok(evidence)
}

/// The machine that a cause follows, such as `runner mi300-3`, if the test ran on it.
fn bad_machine(machines: &Machines, test: &FailedTest) -> Option<String> {
    let suspect = machines.follows.as_ref()?;
    let mut own_machines = [&test.runner, &test.pool].into_iter().flatten();
    own_machines.any(|own| *own == suspect.name).then(|| suspect.to_string())
}

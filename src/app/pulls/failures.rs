//! Gathers the evidence about the failures in the runs of a pull request, and has each judged.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{LiveLane, Result},
    model::{
        CauseId, FailureKind, JobId, LaneId, Launch, Os, Outcome, PullBrief, Purpose, RunId,
        Target, TestId,
    },
    recognize::{Targets, cut, repro::Repro},
    store::{
        Db,
        failures::diagnosis::{self, Depth},
        pulls::failed_tests::{self, Execution, Executions, FailedTest, Period},
        results::{outcomes::TestKey, run_details, runs::RunSummary, tests::launches},
    },
    triage::{
        machine::Machines,
        pulls::{
            baseline::{self, BaseHistory, BaseRun, Distance, Setup},
            state,
            verdict::{self, Facts, JobFacts, Ruling, Verdict},
        },
    },
};

/// More than anyone reads; the rest count as unjudged.
const MAX_JUDGED: i64 = 300;
const MAX_CAUSES_DIAGNOSED: usize = 20;
const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullFailure {
    /// For a failure outside the tests, the job's name.
    pub test: String,
    pub test_id: Option<TestId>,
    /// Null unless it is a job failure.
    pub kind: Option<FailureKind>,
    pub component: Option<String>,
    pub os: Os,
    pub target: Target,
    pub verdict: Verdict,
    pub evidence: String,
    pub message: String,
    pub cause: Option<CauseId>,
    #[serde(flatten)]
    pub repro: Repro,
    pub run: RunId,
    pub base_run: Option<RunId>,
    pub job_id: Option<JobId>,
    pub job_url: Option<String>,
    /// It is of a build or a sanity check.
    #[serde(skip)]
    is_gate: bool,
    /// Some lane of the base branch has had its cause.
    #[serde(skip)]
    is_familiar: bool,
}

impl PullFailure {
    fn new(name: String, run: &RunSummary, ruling: Ruling) -> Self {
        Self {
            test: name,
            test_id: None,
            kind: None,
            component: None,
            os: run.os,
            target: run.target.clone(),
            verdict: ruling.verdict,
            evidence: ruling.evidence,
            message: String::new(),
            cause: None,
            repro: Repro::default(),
            run: run.id,
            base_run: ruling.base_run,
            job_id: None,
            job_url: None,
            is_gate: false,
            is_familiar: false,
        }
    }

    fn of_test(
        test: &FailedTest,
        launch: Option<&Launch>,
        run: &RunSummary,
        ruling: Ruling,
    ) -> Self {
        let failure = Self {
            component: test.component.clone(),
            message: cut(&test.message, MAX_MESSAGE_BYTES).to_owned(),
            cause: Some(test.cause),
            job_id: test.job_id,
            job_url: test.job_url.clone(),
            ..Self::new(test.name.to_string(), run, ruling)
        };
        match &test.job_failure {
            Some(job) => Self {
                test: job.name.clone(),
                kind: Some(job.kind),
                is_gate: job.is_gate,
                ..failure
            },
            None => Self {
                test_id: Some(test.key.test),
                repro: Repro::of(&test.name, launch, [test.message.as_str(), &test.trace]),
                ..failure
            },
        }
    }

    /// The lowest is the most pressing. A cause that the base has never had is the likeliest to be
    /// the change's own.
    pub(super) fn urgency(&self) -> impl Ord + use<> {
        (self.verdict, !self.is_gate, self.is_familiar, self.kind.is_some())
    }
}

/// The jobs of these runs that failed without a failed test, and of whose logs nothing was kept.
pub async fn of_unread_jobs(db: &mut Db, runs: &[RunSummary]) -> Result<Vec<PullFailure>> {
    let troubled = runs.iter().filter(|run| run.infrastructure_failures > 0);
    let jobs = run_details::jobs(db, &Vec::from_iter(troubled.map(|run| run.id))).await?;
    let unread = jobs
        .into_iter()
        .filter(|job| job.is_standing_infrastructure_failure() && job.kind.is_none());
    let failures = unread.filter_map(|job| {
        let run = runs.iter().find(|run| run.id == job.run)?;
        let ruling = verdict::of_unread_job(job.failed_step.as_deref());
        Some(PullFailure {
            job_id: Some(job.id),
            job_url: job.url,
            ..PullFailure::new(job.name, run, ruling)
        })
    });
    Ok(failures.collect())
}

pub struct Judge<'a> {
    pull: &'a PullBrief,
    /// The lanes of the base branch.
    base: &'a [LiveLane],
    targets: &'a Targets,
    /// The causes that those lanes have had.
    familiar: BTreeSet<CauseId>,
}

impl<'a> Judge<'a> {
    pub async fn new(
        db: &mut Db,
        pull: &'a PullBrief,
        base: &'a [LiveLane],
        targets: &'a Targets,
        runs: &[&RunSummary],
    ) -> Result<Self> {
        let runs = Vec::from_iter(runs.iter().map(|run| run.id));
        let lanes: Vec<LaneId> = base.iter().map(|lane| lane.id).collect();
        let familiar = failed_tests::causes_seen_in(db, &runs, &lanes).await?;
        Ok(Self { pull, base, targets, familiar: familiar.into_iter().collect() })
    }

    /// A run of tests, or of jobs' outcomes.
    pub async fn run(&self, db: &mut Db, run: &RunSummary) -> Result<Vec<PullFailure>> {
        let tests = failed_tests::of_run(db, run, MAX_JUDGED).await?;
        let lanes = self.lanes_to_compare(run);
        let evidence = self.read_lanes(db, run, &lanes, &tests).await?;
        let rule = |test, bad_machine| self.rule(run, test, &evidence, bad_machine);

        // A diagnosis is costly, and can change nothing of a failure that the base excuses.
        let unexcused = tests.iter().filter(|test| !rule(test, None).verdict.is_inherited());
        let causes = unexcused.map(|test| test.cause).filter(|cause| self.familiar.contains(cause));
        let causes =
            Vec::from_iter(BTreeSet::from_iter(causes).into_iter().take(MAX_CAUSES_DIAGNOSED));
        let diagnoses =
            diagnosis::of_causes(db, &causes, &lanes, Depth::GLANCE, self.targets).await?;

        let ids = Vec::from_iter(tests.iter().map(|test| test.key.test));
        let launches = launches(db, &ids).await?;
        let judge = |test| {
            let test: &FailedTest = test;
            let machines = diagnoses.get(&test.cause).map(|found| &found.machines);
            let ruling = rule(test, machines.and_then(|machines| bad_machine(machines, test)));
            PullFailure {
                is_familiar: self.familiar.contains(&test.cause),
                ..PullFailure::of_test(test, launches.get(&test.key.test), run, ruling)
            }
        };
        let mut failures = Vec::from_iter(tests.iter().map(judge));
        let unjudged = (run.counts.failed as usize).saturating_sub(failures.len());
        if unjudged > 0 {
            failures.push(PullFailure::new(
                format!("{unjudged} more"),
                run,
                verdict::of_unjudged(),
            ));
        }
        Ok(failures)
    }

    fn rule(
        &self,
        run: &RunSummary,
        test: &FailedTest,
        evidence: &[LaneEvidence<'_>],
        bad_machine: Option<String>,
    ) -> Ruling {
        let histories: Vec<_> = evidence.iter().map(|lane| lane.history_of(test)).collect();
        let facts = Facts {
            at: run.ran_at,
            target: &run.target,
            passed_on_retry: test.outcome == Outcome::Flaky,
            pull_branch: &self.pull.branch,
            base_branch: baseline::branch(self.pull).unwrap_or(&self.pull.branch),
            base: &histories,
            tickets: &test.tickets,
            bad_machine: bad_machine.as_deref(),
        };
        let Some(job) = &test.job_failure else { return verdict::of_test(&facts, self.targets) };
        let job = JobFacts {
            kind: job.kind,
            message: &test.message,
            is_unheard_of: !self.base.is_empty() && !self.familiar.contains(&test.cause),
        };
        verdict::of_job(&facts, &job, self.targets)
    }

    /// The nearest first. Two components may have tests of one name, so only the run's own are asked,
    /// unless the base knows none of them: its jobs may be named otherwise.
    fn lanes_to_compare(&self, run: &RunSummary) -> Vec<LiveLane> {
        let is_of_jobs = run.purpose == Purpose::Jobs;
        let mut lanes = Vec::from_iter(
            self.base
                .iter()
                .filter(|lane| lane.project == run.project && lane.is_of_jobs == is_of_jobs),
        );
        if is_of_jobs || lanes.iter().any(|lane| lane.shares_component(&run.components)) {
            lanes.retain(|lane| {
                lane.components.is_empty() || lane.shares_component(&run.components)
            });
        }
        lanes.retain(|lane| lane.os == run.os);
        let nearest =
            baseline::nearest_first(lanes, setup_of_lane, setup_of_run(run), self.targets);
        nearest.into_iter().cloned().collect()
    }

    /// Reads lane after lane. A test that one has run is asked only of those that are as near.
    async fn read_lanes<'l>(
        &self,
        db: &mut Db,
        run: &RunSummary,
        lanes: &'l [LiveLane],
        tests: &[FailedTest],
    ) -> Result<Vec<LaneEvidence<'l>>> {
        let period =
            Period { around: run.ran_at, before: self.pull.landed_at.map(state::in_branch_from) };
        let distance = |lane: &LiveLane| baseline::distance(setup_of_lane(lane), setup_of_run(run));
        let mut pending: Vec<TestKey> = tests.iter().map(|test| test.key).collect();
        let mut evidence: Vec<LaneEvidence<'l>> = Vec::new();
        for equally_near in lanes.chunk_by(|a, b| distance(a) == distance(b)) {
            if pending.is_empty() {
                break;
            }
            for lane in equally_near {
                let executions = failed_tests::executions(db, lane.id, period, &pending).await?;
                evidence.push(LaneEvidence {
                    target: &lane.target,
                    distance: distance(lane),
                    executions,
                });
            }
            if !baseline::asks_every_lane(&run.target) {
                pending.retain(|key| {
                    !evidence.iter().any(|lane| lane.executions.contains_key(&key.test))
                });
            }
        }
        Ok(evidence)
    }
}

fn setup_of_lane(lane: &LiveLane) -> Setup<'_> {
    Setup { target: &lane.target, variant: &lane.variant }
}

fn setup_of_run(run: &RunSummary) -> Setup<'_> {
    Setup { target: &run.target, variant: &run.variant }
}

/// What one lane of the base branch knows of the failed tests.
struct LaneEvidence<'a> {
    target: &'a Target,
    distance: Distance,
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
        BaseHistory {
            target: self.target,
            distance: self.distance,
            runs: executions.map(compare).collect(),
        }
    }
}

/// The machine that a cause follows, such as `runner mi300-3`, if the test ran on it.
fn bad_machine(machines: &Machines, test: &FailedTest) -> Option<String> {
    let suspect = machines.follows.as_ref()?;
    let mut own_machines = [&test.runner, &test.pool].into_iter().flatten();
    own_machines.any(|own| *own == suspect.name).then(|| suspect.to_string())
}

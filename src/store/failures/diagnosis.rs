//! Reads the sample of tests, with their histories, on which the diagnosis of a cause rests.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

pub use super::sampling::Depth;
use super::sampling::{self, Sampled};
use crate::{
    model::{CauseId, FileId, LaneId, RunId, Target, TestId, Time},
    recognize::Targets,
    store::{
        Db, Result,
        caches::{Question, memory},
        ci::report_jobs::{self, ReportJob},
        results::{lanes::LiveLane, outcomes::Outcomes},
    },
    triage::{
        diagnosis::{Diagnosis, InRun, RanIn, SampledTest},
        reach::Elsewhere,
    },
};

const RUNS_READ: i64 = 30;
/// More than one, since the latest run may have lost the shard.
const RUNS_READ_ELSEWHERE: usize = 3;

#[derive(Hash)]
struct Diagnoses<'a> {
    causes: &'a [CauseId],
    lanes: Vec<LaneId>,
    sampled: &'a [LaneId],
    depth: Depth,
}

impl Question for Diagnoses<'_> {
    type Answer = HashMap<CauseId, Diagnosis>;
}

/// A cause that none of the lanes has seen is left out.
pub async fn of_causes(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
    depth: Depth,
    targets: &Targets,
) -> Result<HashMap<CauseId, Diagnosis>> {
    let all = Vec::from_iter(live.iter().map(|lane| lane.id));
    sampled_in(db, causes, live, &all, depth, targets).await
}

/// As [`of_causes`], by their tests in some of the lanes. Those are still compared with all lanes.
pub async fn sampled_in(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
    sampled: &[LaneId],
    depth: Depth,
    targets: &Targets,
) -> Result<HashMap<CauseId, Diagnosis>> {
    if causes.is_empty() {
        return Ok(HashMap::default());
    }
    let lanes = live.iter().map(|lane| lane.id).collect();
    let question = Diagnoses { causes, lanes, sampled, depth };
    let slot = memory::until_write(db, &question).await?;
    slot.get_or_try_init(|| work_out(db, &question, live, targets)).await.cloned()
}

async fn work_out(
    db: &mut Db,
    &Diagnoses { causes, sampled, depth, .. }: &Diagnoses<'_>,
    live: &[LiveLane],
    targets: &Targets,
) -> Result<HashMap<CauseId, Diagnosis>> {
    let sample = sampling::of_causes(db, causes, sampled, depth).await?;
    let timelines = Timelines::load(db, live, &sample).await?;
    let evidence = Evidence::load(db, timelines, &sample).await?;
    let mut failing = failing_targets(db, causes, live).await?;

    let diagnose = |of_cause: &[Sampled]| {
        let cause = of_cause.first()?.cause;
        let tests: Vec<_> = of_cause.iter().map(|test| evidence.about(test, targets)).collect();
        let failing = failing.remove(&cause).unwrap_or_default();
        Some((cause, Diagnosis::of(&tests, &failing, targets)?))
    };
    Ok(sample.chunk_by(|a, b| a.cause == b.cause).filter_map(diagnose).collect())
}

struct LaneRun {
    id: RunId,
    lane_id: LaneId,
    ran_at: Time,
}

/// The latest runs of each live lane, oldest first.
struct Timelines<'a> {
    live: &'a [LiveLane],
    runs: HashMap<LaneId, Vec<LaneRun>>,
    lanes_by_file: HashMap<FileId, Vec<&'a LiveLane>>,
}

impl<'a> Timelines<'a> {
    async fn load(db: &mut Db, live: &'a [LiveLane], sample: &[Sampled]) -> Result<Self> {
        let lanes: Vec<LaneId> = live.iter().map(|lane| lane.id).collect();
        let files = BTreeSet::from_iter(sample.iter().map(|test| test.key.file.0));
        let with_file = sqlx::query!(
            r#"SELECT DISTINCT lane.id AS "lane_id!", file_id FROM unnest($1::integer[]) lane (id)
            CROSS JOIN LATERAL (
                SELECT id FROM run WHERE lane_id = lane.id ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $3
            ) run
            JOIN report_file ON run_id = run.id AND file_id = ANY ($2) ORDER BY 1"#,
            &lanes as &[LaneId],
            &Vec::from_iter(files),
            RUNS_READ_ELSEWHERE as i64,
        )
        .fetch_all(&mut *db)
        .await?;
        let by_id: HashMap<i32, &LiveLane> = live.iter().map(|lane| (lane.id.0, lane)).collect();
        let mut lanes_by_file: HashMap<FileId, Vec<&LiveLane>> = HashMap::default();
        for row in &with_file {
            lanes_by_file.entry(row.file_id.into()).or_default().extend(by_id.get(&row.lane_id));
        }
        let others = with_file.iter().map(|row| LaneId(row.lane_id));
        let read = BTreeSet::from_iter(sample.iter().map(|test| test.lane).chain(others));
        Ok(Self { live, runs: latest_runs(db, &Vec::from_iter(read)).await?, lanes_by_file })
    }

    fn of(&self, lane: LaneId) -> &[LaneRun] {
        self.runs.get(&lane).map_or(&[], Vec::as_slice)
    }

    fn newest_first(&self, lane: LaneId) -> impl Iterator<Item = RunId> {
        self.of(lane).iter().rev().take(RUNS_READ_ELSEWHERE).map(|run| run.id)
    }

    /// The lanes of the same branch, and CUDA's, which are on upstream's whichever branch fails.
    /// Only those that have run the test's file of late can say anything of it.
    fn compared_with(&self, test: &Sampled) -> impl Iterator<Item = &LiveLane> {
        let own = self.live.iter().find(|own| own.id == test.lane);
        let with_file = self.lanes_by_file.get(&test.key.file).into_iter().flatten();
        with_file.copied().filter(move |other| {
            own.is_some_and(|own| {
                let is_baseline = other.project == own.project && other.target == Target::cuda();
                let is_peer = other.is_on_branch_of(own) && other.is_like(own);
                is_peer || (is_baseline && !own.is_of_jobs && !other.is_of_jobs)
            })
        })
    }
}

struct Evidence<'a> {
    timelines: Timelines<'a>,
    outcomes: Outcomes,
    job_by_report: HashMap<i64, ReportJob>,
    failures: HashSet<(RunId, TestId, CauseId)>,
}

impl<'a> Evidence<'a> {
    async fn load(db: &mut Db, timelines: Timelines<'a>, sample: &[Sampled]) -> Result<Self> {
        let mut wanted = Vec::new();
        for test in sample {
            let own_runs = timelines.of(test.lane).iter().map(|run| run.id);
            let other_lanes = timelines.compared_with(test);
            let other_runs = other_lanes.flat_map(|lane| timelines.newest_first(lane.id));
            wanted.extend(own_runs.chain(other_runs).map(|run| (run, test.key)));
        }
        let outcomes = Outcomes::load_pairs(db, &wanted).await?;
        let results = wanted.iter().filter_map(|&(run, key)| outcomes.get(run, key));
        let reports = results.map(|result| result.report_id).collect();
        let runs = wanted.iter().map(|(run, _)| *run).collect();
        Ok(Self {
            job_by_report: report_jobs::by_report(db, reports).await?,
            failures: failures_in(db, runs, sample).await?,
            timelines,
            outcomes,
        })
    }

    fn about<'s>(&'s self, test: &'s Sampled, targets: &Targets) -> SampledTest<'s> {
        let in_run = |run: &LaneRun| {
            let result = self.outcomes.get(run.id, test.key);
            let job = result.and_then(|result| self.job_by_report.get(&result.report_id));
            InRun {
                at: run.ran_at,
                outcome: result.map(|result| result.outcome),
                shows_cause: self.failures.contains(&(run.id, test.key.test, test.cause)),
                job: job.map(|job| RanIn {
                    job: job.job_id,
                    pool: &job.pool,
                    runner: &job.runner,
                    asked: &job.asked,
                    chips: &job.chips,
                }),
            }
        };
        let elsewhere = |lane: &LiveLane| {
            let mut runs = self.timelines.newest_first(lane.id);
            let result = runs.find_map(|run| self.outcomes.get(run, test.key))?;
            let job = self.job_by_report.get(&result.report_id);
            if job.is_some_and(|job| job.had_wrong_chip(targets)) {
                return None;
            }
            let outcome = result.outcome;
            let passed = outcome.ended_in_pass();
            outcome.ran().then(|| Elsewhere { target: lane.target.clone(), passed })
        };
        SampledTest {
            id: test.key.test,
            name: &test.name,
            is_open: test.is_open,
            has_passed: test.has_passed,
            history: self.timelines.of(test.lane).iter().map(in_run).collect(),
            elsewhere: self.timelines.compared_with(test).filter_map(elsewhere).collect(),
        }
    }
}

async fn latest_runs(db: &mut Db, lanes: &[LaneId]) -> Result<HashMap<LaneId, Vec<LaneRun>>> {
    let runs = sqlx::query_as!(
        LaneRun,
        "SELECT run.id, run.lane_id, run.ran_at FROM unnest($1::integer[]) lane (id)
        CROSS JOIN LATERAL (
            SELECT * FROM run WHERE lane_id = lane.id
            ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $2
        ) run
        ORDER BY run.lane_id, run.ordered_at, run.ran_at, run.key",
        lanes as &[LaneId],
        RUNS_READ,
    );
    let mut by_lane: HashMap<LaneId, Vec<LaneRun>> = HashMap::default();
    for run in runs.fetch_all(db).await? {
        by_lane.entry(run.lane_id).or_default().push(run);
    }
    Ok(by_lane)
}

async fn failures_in(
    db: &mut Db,
    runs: BTreeSet<RunId>,
    sample: &[Sampled],
) -> Result<HashSet<(RunId, TestId, CauseId)>> {
    let rows = sqlx::query!(
        r#"SELECT DISTINCT run_id, test_id, coalesce(merged_into, cause.id) AS "cause!: CauseId"
        FROM failure JOIN cause ON cause.id = cause_id
        WHERE test_id = ANY ($1) AND run_id IN (SELECT unnest($2::bigint[]))"#,
        &Vec::from_iter(sample.iter().map(|test| test.key.test.0)),
        &Vec::from_iter(runs.iter().map(|run| run.0)),
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.run_id.into(), row.test_id.into(), row.cause)).collect())
}

async fn failing_targets(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
) -> Result<HashMap<CauseId, BTreeSet<Target>>> {
    let rows = sqlx::query!(
        "SELECT DISTINCT cause_id, lane_id FROM failure_count WHERE cause_id = ANY ($1)",
        causes as &[CauseId]
    );
    let mut failing: HashMap<CauseId, BTreeSet<Target>> = HashMap::default();
    for row in rows.fetch_all(db).await? {
        if let Some(lane) = live.iter().find(|lane| lane.id.0 == row.lane_id) {
            failing.entry(row.cause_id.into()).or_default().insert(lane.target.clone());
        }
    }
    Ok(failing)
}

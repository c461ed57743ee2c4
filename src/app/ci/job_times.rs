//! How long did a job take, against what it usually does, and where did the time go?

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{Result, Window},
    model::{JobId, RunId, TestId, TestName, Timing, Took},
    store::{
        Db,
        ci::{
            job_details::{self, JobRun},
            job_places,
            job_rows::{self, JobRow},
            job_times,
        },
        results::{
            outcomes::{Outcomes, TestKey},
            tests,
            times::{Times, TimesFilter},
        },
    },
    triage::{
        statistics::median,
        timeouts::{self, Ran, TimedOut, Timeout},
    },
};

const USUAL_JOBS: i64 = 10;
const TESTS_LISTED: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct JobTimes {
    pub job: JobId,
    pub seconds: Option<Took>,
    /// The median of the last ten times that it finished.
    pub usual_seconds: Option<Took>,
    /// How long it waited for a runner.
    pub queue_seconds: Option<Took>,
    /// The same job when it last finished, with which its steps and tests are compared.
    pub compared_with: Option<JobId>,
    /// Set if it ran out of time.
    pub timeout: Option<Timeout>,
    /// The ten that lost the most time against that job, or else the ten slowest.
    pub tests: Vec<TimedTest>,
}

#[derive(Serialize, JsonSchema)]
pub struct TimedTest {
    pub id: TestId,
    pub test: TestName,
    pub seconds: Took,
    pub before: Option<Timing>,
}

impl JobTimes {
    /// Such as `63 minutes, usually 17`.
    pub fn took(&self) -> Option<String> {
        let took = self.seconds?;
        Some(self.usual_seconds.map_or(took.to_string(), |usual| took.beside_usual(usual)))
    }
}

pub(in crate::app) async fn if_timed_out(db: &mut Db, id: JobId) -> Result<Option<JobTimes>> {
    if !job_times::clock(db, id).await?.is_some_and(|clock| clock.has_timed_out) {
        return Ok(None);
    }
    let Some(job) = job_rows::get(db, &[id]).await?.pop() else { return Ok(None) };
    of_job(db, &job).await.map(Some)
}

pub(super) async fn of_job(db: &mut Db, job: &JobRow) -> Result<JobTimes> {
    let clock = job_times::clock(db, job.id).await?;
    let finished = job_times::finished_before(db, job.id, USUAL_JOBS).await?;
    let finished = job_rows::get(db, &finished).await?;
    let own = JobTests::of(db, job).await?;
    let before = match finished.first() {
        Some(before) => Some(JobTests::of(db, before).await?),
        None => None,
    };
    let mut compared = compare_tests(db, &own, before.as_ref()).await?;
    let mut times = JobTimes {
        job: job.id,
        seconds: job.took(),
        usual_seconds: median(finished.iter().filter_map(JobRow::took)),
        queue_seconds: clock
            .as_ref()
            .and_then(|clock| Took::between(clock.queued_at, job.started_at)),
        compared_with: finished.first().map(|before| before.id),
        timeout: None,
        tests: Vec::new(),
    };
    if clock.is_some_and(|clock| clock.has_timed_out) {
        times.timeout = Some(explain_timeout(db, &times, &own, before.as_ref(), &compared).await?);
    }
    compared.sort_by_key(|test| {
        (
            Reverse(test.now.beyond(test.before.map_or(Took::default(), |time| time.took))),
            Reverse(test.now),
            test.key,
        )
    });
    compared.truncate(TESTS_LISTED);
    let mut names =
        tests::names(db, &Vec::from_iter(compared.iter().map(|test| test.key.test))).await?;
    let named = compared.into_iter().filter_map(|ComparedTest { key, now, before }| {
        Some(TimedTest { id: key.test, test: names.remove(&key.test)?, seconds: now, before })
    });
    times.tests = named.collect();
    Ok(times)
}

/// A job and the runs that hold its tests.
struct JobTests<'a> {
    job: &'a JobRow,
    runs: Vec<JobRun>,
}

impl<'a> JobTests<'a> {
    async fn of(db: &mut Db, job: &'a JobRow) -> Result<Self> {
        Ok(Self { job, runs: job_details::runs(db, job.id).await? })
    }

    fn run_ids(&self) -> Vec<RunId> {
        self.runs.iter().map(|run| run.run).collect()
    }

    fn ran(&self) -> Ran<'_> {
        let finished = self.runs.iter().map(|run| run.tests as usize).sum();
        Ran {
            pool: &self.job.pool,
            runner: self.job.runner.as_deref().unwrap_or_default(),
            tests: finished,
            finished,
        }
    }
}

struct ComparedTest {
    key: TestKey,
    now: Took,
    before: Option<Timing>,
}

/// Tests move between shards, so their earlier times are looked for in the whole of the earlier runs.
async fn compare_tests(
    db: &mut Db,
    own: &JobTests<'_>,
    before: Option<&JobTests<'_>>,
) -> Result<Vec<ComparedTest>> {
    let (runs, earlier_runs) = (own.run_ids(), before.map(JobTests::run_ids).unwrap_or_default());
    let times = Times::load(db, &runs, TimesFilter { job: Some(own.job.id), file: None }).await?;
    let mut listed = Vec::from_iter(runs.iter().flat_map(|&run| times.listed(run)));
    // Of several tries, the longest counts.
    listed.sort_unstable_by_key(|&(key, took)| (key, Reverse(took)));
    listed.dedup_by_key(|(key, _)| *key);

    let keys = Vec::from_iter(listed.iter().map(|(key, _)| *key));
    let earlier_times = Times::load(db, &earlier_runs, TimesFilter::default()).await?;
    let outcomes = Outcomes::load(db, &earlier_runs, Some(&keys)).await?;
    let earlier =
        |key| earlier_runs.iter().find_map(|&run| earlier_times.of_result(&outcomes, run, key));
    Ok(listed
        .into_iter()
        .map(|(key, now)| ComparedTest { key, now, before: earlier(key) })
        .collect())
}

async fn explain_timeout(
    db: &mut Db,
    times: &JobTimes,
    own: &JobTests<'_>,
    before: Option<&JobTests<'_>>,
    compared: &[ComparedTest],
) -> Result<Timeout> {
    let log = job_places::log_of(db, times.job).await?;
    let progress = log.and_then(|log| log.end).map(|end| end.progress).unwrap_or_default();
    let failed = job_details::failed_tests(db, times.job, Window { offset: 0, limit: 2 }).await?;
    let both = compared
        .iter()
        .filter_map(|test| Some(timeouts::Times { now: test.now, before: test.before?.took }));
    let job = own.ran();
    let timed_out = TimedOut {
        job: Ran { tests: job.tests.max(progress.planned.unwrap_or(0) as usize), ..job },
        took: times.seconds,
        usual: times.usual_seconds,
        before: before.map(JobTests::ran),
        progress,
        failed_tests: &Vec::from_iter(failed.iter().map(|failed| failed.test.brief().to_string())),
        times: &Vec::from_iter(both),
    };
    Ok(timed_out.explain())
}

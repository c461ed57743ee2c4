//! Reads the recent times of lanes, to find the tests and jobs that have become slower.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    lanes::LiveLane,
    outcomes::{Outcomes, TestKey},
    times::{Times, TimesFilter},
};
use crate::{
    model::{LaneId, Outcome, RunId, Time, Timing, Took},
    store::{Db, Result, caches::Question},
    triage::slowness::{self, Bar, Slowdown},
};

const NEWEST_RUNS: i64 = 20;
/// A lane that runs many times a day also gives one run for each of so many days. Its slowdowns would
/// otherwise count as usual within hours.
const EARLIER_DAYS: i32 = 14;
/// The latest run may have lost a shard.
const RUNS_WITH_CANDIDATES: usize = 3;
/// This bounds the times that are in memory at once.
const LANES_AT_ONCE: usize = 8;

/// How long a test or a job takes now, and what is usual for it.
pub struct Pace {
    pub key: TestKey,
    pub now: Took,
    pub usual: Timing,
    pub since: Time,
    /// That of its newest time.
    pub report_id: i64,
}

#[derive(Default)]
pub struct LanePaces {
    pub has_times: bool,
    pub last_ran_at: Option<Time>,
    pub slower: Vec<Pace>,
    /// In a lane of jobs, each one's latest runs, whether or not it is slower.
    pub of_late: Vec<Pace>,
}

#[derive(Hash)]
struct LaneRun {
    id: RunId,
    lane_id: LaneId,
    revision: i32,
    ran_at: Time,
}

/// The runs of one lane, oldest first.
#[derive(Hash)]
struct History<'a> {
    runs: &'a [LaneRun],
    is_of_jobs: bool,
}

impl Question for History<'_> {
    type Answer = LanePaces;
}

/// As things stood at a time. A lane without a run by then is left out.
pub async fn of_lanes(
    db: &mut Db,
    lanes: &[LiveLane],
    until: Time,
) -> Result<HashMap<LaneId, Arc<LanePaces>>> {
    let runs = recent_runs(db, lanes, until).await?;
    let of_jobs = foldhash::HashSet::from_iter(
        lanes.iter().filter(|lane| lane.is_of_jobs).map(|lane| lane.id),
    );
    let mut found = HashMap::default();
    let mut unread = Vec::new();
    for runs in runs.chunk_by(|a, b| a.lane_id == b.lane_id) {
        let history = History { runs, is_of_jobs: of_jobs.contains(&runs[0].lane_id) };
        match db.caches().rows.get(&history) {
            Some(known) => drop(found.insert(runs[0].lane_id, known)),
            None => unread.push(history),
        }
    }
    for histories in unread.chunks(LANES_AT_ONCE) {
        let ids = Vec::from_iter(histories.iter().flat_map(History::run_ids));
        let times = Times::load(db, &ids, TimesFilter::default()).await?;
        for history in histories {
            let paces = Arc::new(history.paces(db, &times).await?);
            let bytes = (paces.slower.len() + paces.of_late.len()) * size_of::<Pace>();
            db.caches().rows.insert(history, Arc::clone(&paces), bytes);
            found.insert(history.runs[0].lane_id, paces);
        }
    }
    Ok(found)
}

async fn recent_runs(db: &mut Db, lanes: &[LiveLane], until: Time) -> Result<Vec<LaneRun>> {
    sqlx::query_as!(
        LaneRun,
        r#"SELECT run.id AS "id!", lane.id AS "lane_id!", revision AS "revision!", ran_at AS "ran_at!"
        FROM unnest($1::integer[], $2::timestamptz[]) lane (id, latest)
        CROSS JOIN LATERAL (
            (SELECT id, revision, ordered_at, ran_at FROM run WHERE lane_id = lane.id AND ran_at < $3
                ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $4)
            UNION
            (SELECT DISTINCT ON (date_trunc('day', ordered_at, 'UTC')) id, revision, ordered_at, ran_at FROM run
                WHERE lane_id = lane.id AND ran_at < $3 AND ordered_at > least(latest, $3) - make_interval(days => $5)
                ORDER BY date_trunc('day', ordered_at, 'UTC'), ordered_at, ran_at)
        ) run
        ORDER BY lane.id, ordered_at, ran_at, run.id"#,
        &Vec::from_iter(lanes.iter().map(|lane| lane.id.0)),
        &Vec::from_iter(lanes.iter().map(|lane| lane.latest_ran_at)),
        until,
        NEWEST_RUNS,
        EARLIER_DAYS,
    )
    .fetch_all(db)
    .await
}

/// One test's time in one run.
struct Sample {
    at: Time,
    time: Timing,
    report_id: i64,
}

impl History<'_> {
    fn run_ids(&self) -> impl Iterator<Item = RunId> {
        self.runs.iter().map(|run| run.id)
    }

    async fn paces(&self, db: &mut Db, times: &Times) -> Result<LanePaces> {
        let mut paces = LanePaces {
            has_times: self.run_ids().any(|run| times.has_run(run)),
            last_ran_at: self.runs.last().map(|run| run.ran_at),
            ..LanePaces::default()
        };
        let bar = if self.is_of_jobs { Bar::JOB } else { Bar::TEST };
        let find = |times: &[Timing]| slowness::find(times, bar);
        let candidates = self.candidates(times, bar);
        if self.is_of_jobs {
            // A job has a time only where that tells of its speed.
            let listed = |run, key| {
                times.listed_in(run, key).map(|(report, took)| (report, Timing::exactly(took)))
            };
            paces.slower = self.judge(&candidates, listed, find);
            paces.of_late = self.judge(&candidates, listed, slowness::of_late);
            return Ok(paces);
        }
        // The times alone leave few tests, so that only their outcomes need reading.
        let if_it_ran = |run, key: TestKey| {
            let quick = || times.of_file(run, key.file).first().map(|_| Timing::QUICK.took);
            times.exact(run, key).or_else(quick)
        };
        let mut likely = candidates;
        likely.retain(|&key| {
            slowness::is_possible(
                self.run_ids().filter_map(|run| if_it_ran(run, key)).collect(),
                bar,
            )
        });
        if !likely.is_empty() {
            let outcomes =
                Outcomes::load(db, &Vec::from_iter(self.run_ids()), Some(&likely)).await?;
            let of_pass = |run, key| {
                let pass =
                    outcomes.get(run, key).filter(|found| found.outcome == Outcome::Passed)?;
                Some((pass.report_id, times.in_report(run, key, pass.report_id)?))
            };
            paces.slower = self.judge(&likely, of_pass, find);
        }
        Ok(paces)
    }

    fn candidates(&self, times: &Times, bar: Bar) -> Vec<TestKey> {
        let latest = self.runs.iter().rev().take(RUNS_WITH_CANDIDATES);
        let long_enough =
            latest.flat_map(|run| times.listed(run.id)).filter(|(_, took)| *took >= bar.least_more);
        let mut keys = Vec::from_iter(long_enough.map(|(key, _)| key));
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// `time_in` gives a test's report and time in a run.
    fn judge(
        &self,
        keys: &[TestKey],
        time_in: impl Fn(RunId, TestKey) -> Option<(i64, Timing)>,
        rule: impl Fn(&[Timing]) -> Option<Slowdown>,
    ) -> Vec<Pace> {
        let pace = |&key: &TestKey| {
            let sample = |run: &LaneRun| {
                time_in(run.id, key).map(|(report_id, time)| Sample {
                    at: run.ran_at,
                    time,
                    report_id,
                })
            };
            let samples = Vec::from_iter(self.runs.iter().filter_map(sample));
            let Slowdown { start, now, usual } =
                rule(&Vec::from_iter(samples.iter().map(|one| one.time)))?;
            Some(Pace {
                key,
                now,
                usual,
                since: samples[start].at,
                report_id: samples.last()?.report_id,
            })
        };
        keys.iter().filter_map(pace).collect()
    }
}

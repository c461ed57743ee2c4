//! How jobs have fared on a runner or in a pool, and how much trouble that is.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    statistics::{chance_of_excess, median},
    wrong_chip,
};
use crate::{
    model::{JobId, Target, Time, Took},
    recognize::Targets,
};

/// A job that takes so many times as long as usual is in trouble.
const SLOW_FROM: f64 = 1.5;
/// A rate counts as if so many more jobs had gone well, so that one job of one leads no list.
const JOBS_OF_DOUBT: f64 = 5.0;
/// A runner stands out at so many times the rate of the rest of its pool.
const LEAST_EXCESS: usize = 3;
/// It is low, since some of many runners fare badly by chance.
const SIGNIFICANCE: f64 = 0.002;
const LATELY: TimeDelta = TimeDelta::hours(24);

/// A test job, and the machine that it ran on.
pub struct MachineJob {
    pub id: JobId,
    pub pool: String,
    pub runner: String,
    /// It is the same for jobs that do the same work.
    pub series: i64,
    pub started_at: Time,
    pub took: Option<Took>,
    pub waited: Option<Took>,
    pub has_failed: bool,
    /// It failed, and no test did.
    pub is_infrastructure_failure: bool,
    pub has_failed_setup: bool,
    pub has_timed_out: bool,
    pub has_flaky_tests: bool,
    pub asked: Target,
    pub chips: Vec<String>,
    pub driver: Option<String>,
}

/// A job, held against all others.
pub struct Judged {
    pub job: MachineJob,
    /// The median of its series' passes, in all pools.
    pub usual: Option<Took>,
    /// The chip that it got, if that is not what CI asked for.
    pub wrong_chip: Option<Target>,
}

pub fn judge(jobs: Vec<MachineJob>, targets: &Targets) -> Vec<Judged> {
    let mut passes: HashMap<i64, Vec<Took>> = HashMap::default();
    for job in jobs.iter().filter(|job| !job.has_failed) {
        passes.entry(job.series).or_default().extend(job.took);
    }
    let usual =
        HashMap::from_iter(passes.into_iter().map(|(series, times)| (series, median(times))));
    let judged = jobs.into_iter().map(|job| Judged {
        usual: usual.get(&job.series).copied().flatten(),
        wrong_chip: wrong_chip::of_job(&job.asked, &job.chips, targets),
        job,
    });
    judged.collect()
}

impl Judged {
    /// How many times as long as usual it took. A job that a failure cut short says nothing of that.
    fn slowness(&self) -> Option<f64> {
        let has_done_its_work = !self.job.has_failed || self.job.has_timed_out;
        Some(self.job.took.filter(|_| has_done_its_work)?.over(self.usual?))
    }

    fn is_slow(&self) -> bool {
        let is_long = self.job.took.is_some_and(|took| took >= Took::from_millis(120_000));
        is_long && self.slowness().is_some_and(|factor| factor >= SLOW_FROM)
    }

    /// In a way that a machine can be why. A failed test is most often the code's doing.
    pub fn is_troubled(&self) -> bool {
        self.job.has_failed_setup
            || self.job.has_timed_out
            || self.wrong_chip.is_some()
            || self.is_slow()
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Record {
    pub jobs: usize,
    pub failed: usize,
    /// They failed, and no test did.
    pub infrastructure: usize,
    pub with_flaky_tests: usize,
    /// They failed in their setup, ran out of time, got the wrong chip or were slow.
    pub troubled: usize,
    pub failed_setup: usize,
    pub timed_out: usize,
    pub wrong_chip: usize,
    /// The share of troubled jobs, in all or in its last 24 hours, whichever is worse. Lists go by it.
    pub trouble: f64,
    /// How many times as long as usual its jobs take, as a median.
    pub slowness: Option<f64>,
    /// The median wait for a runner.
    pub queue_seconds: Option<Took>,
    /// Those that its jobs reported in its last 24 hours, as are its drivers.
    pub chips: Vec<String>,
    pub drivers: Vec<String>,
    pub last_at: Option<Time>,
}

impl Record {
    pub fn of(all: &[&Judged]) -> Self {
        let count = |fits: fn(&Judged) -> bool| all.iter().filter(|one| fits(one)).count();
        let last_at = all.iter().map(|one| one.job.started_at).max();
        let is_late = |one: &&Judged| Some(one.job.started_at + LATELY) > last_at;
        let lately = Vec::from_iter(all.iter().copied().filter(is_late));
        let chips = BTreeSet::from_iter(lately.iter().flat_map(|one| &one.job.chips));
        let drivers = BTreeSet::from_iter(lately.iter().flat_map(|one| &one.job.driver));
        Self {
            jobs: all.len(),
            failed: count(|one| one.job.has_failed),
            infrastructure: count(|one| one.job.is_infrastructure_failure),
            with_flaky_tests: count(|one| one.job.has_flaky_tests),
            troubled: count(Judged::is_troubled),
            failed_setup: count(|one| one.job.has_failed_setup),
            timed_out: count(|one| one.job.has_timed_out),
            wrong_chip: count(|one| one.wrong_chip.is_some()),
            trouble: trouble(all).max(trouble(&lately)),
            slowness: median(all.iter().filter_map(|one| one.slowness())),
            queue_seconds: median(all.iter().filter_map(|one| one.job.waited)),
            chips: chips.into_iter().cloned().collect(),
            drivers: drivers.into_iter().cloned().collect(),
            last_at,
        }
    }

    /// Whether this runner fares much worse than the rest of its pool.
    pub fn stands_out_in(&self, pool: &Self) -> bool {
        let others = pool.jobs - self.jobs;
        let is_worse = |own: usize, all: usize| {
            let has_excess = own * others >= LEAST_EXCESS * (all - own) * self.jobs;
            has_excess && chance_of_excess((own, self.jobs), (all - own, others)) < SIGNIFICANCE
        };
        is_worse(self.troubled, pool.troubled) || is_worse(self.failed, pool.failed)
    }
}

fn trouble(all: &[&Judged]) -> f64 {
    all.iter().filter(|one| one.is_troubled()).count() as f64 / (all.len() as f64 + JOBS_OF_DOUBT)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One job every six hours for each mark, all doing the same work: `.` passes in 10 minutes, `s` in
    /// 30, `x` fails a test, `u` fails its setup, and `w` gets the wrong chip.
    fn records<const N: usize>(runners: [&str; N]) -> ([Record; N], Record) {
        let job = |runner: usize, (place, mark): (i64, char)| MachineJob {
            id: JobId(place),
            pool: "pool".to_owned(),
            runner: runner.to_string(),
            series: 1,
            started_at: Time::default() + TimeDelta::hours(6 * place),
            took: Some(Took::from_millis(if mark == 's' { 1_800_000 } else { 600_000 })),
            waited: None,
            has_failed: "xu".contains(mark),
            is_infrastructure_failure: mark == 'u',
            has_failed_setup: mark == 'u',
            has_timed_out: false,
            has_flaky_tests: false,
            asked: "gfx950".into(),
            chips: vec![if mark == 'w' { "gfx942" } else { "gfx950" }.to_owned()],
            driver: None,
        };
        let jobs = (0..N)
            .flat_map(|runner| (0..).zip(runners[runner].chars()).map(move |one| job(runner, one)));
        let all = judge(jobs.collect(), &Targets::default());
        let of_runner = |runner: usize| {
            Record::of(&Vec::from_iter(
                all.iter().filter(|one| one.job.runner == runner.to_string()),
            ))
        };
        (std::array::from_fn(of_runner), Record::of(&Vec::from_iter(&all)))
    }

    #[test]
    fn fresh_trouble_weighs_more_than_old_and_failed_tests_are_none() {
        let ([fresh, old, once, tests], _) =
            records(["................wwww", "uuuu................", "u", "xxxxxxxx"]);
        assert!(fresh.trouble > old.trouble && fresh.trouble > once.trouble);
        assert_eq!((fresh.wrong_chip, fresh.chips), (4, vec!["gfx942".to_owned()]));
        assert_eq!((tests.failed, tests.troubled), (8, 0));
    }

    #[test]
    fn a_slow_runner_stands_out_against_the_same_work_elsewhere() {
        let ([slow, usual], pool) = records(["ssssss", "..............u"]);
        assert_eq!((slow.slowness, usual.slowness), (Some(3.0), Some(1.0)));
        assert!(slow.stands_out_in(&pool) && !usual.stands_out_in(&pool));
    }
}

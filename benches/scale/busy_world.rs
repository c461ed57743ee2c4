//! The repositories of the busy day, and what happens in them.

use chrono::{DateTime, TimeDelta, Utc};
use gfxtriage::internal::world::{self, Check, Pull, Repo, Run};

pub const NIGHTLY_COMMIT: &str = "ffffffffffffffffffffffffffffffffffffffff";
/// Those of its tests, and one for each job.
pub const NIGHTLY_RESULTS: i64 = (NIGHTLY_SHARDS * (TESTS_PER_SHARD + 1) + NIGHTLY_BUILDS) as i64;
const NIGHTLY_SHARDS: usize = 24;
const NIGHTLY_BUILDS: usize = 100;
const TESTS_PER_SHARD: usize = 50;
const OPEN_PULLS: i32 = 300;
const OLD_PUSHES: i32 = 900;
/// Just inside the 14 days that are read.
const HISTORY: TimeDelta = TimeDelta::hours(14 * 24 - 4);

/// One test in twenty fails, and another one in each run.
fn add_shard(run: &mut Run, name: &str, shard: usize, seed: usize) {
    let cases = (0..TESTS_PER_SHARD).map(|test| {
        let failure =
            if (test + seed).is_multiple_of(20) { "<failure message='OSError: no'/>" } else { "" };
        format!("<testcase classname='t{shard}.T' name='a{test}'>{failure}</testcase>")
    });
    let report = format!("<testsuite>{}</testsuite>", String::from_iter(cases));
    let job = run.add_job(name, "linux-mi300").id;
    run.add_artifact(&format!("test-reports-{job}"), world::zip([("r.xml", report)]).unwrap());
}

pub trait Traffic {
    /// Returns the id of its run.
    fn push(&mut self, at: DateTime<Utc>) -> i64;
    /// Returns the id of its run. If it is new, another service's check on it is still running.
    fn open_pull(&mut self, at: DateTime<Utc>) -> i64;
    fn end_checks(&mut self);
    fn end_nightly(&mut self);
}

impl Traffic for Repo {
    fn push(&mut self, at: DateTime<Utc>) -> i64 {
        let number = self.runs.len();
        let mut run = Run::new("ci", "main", &format!("{number:040}"), at);
        add_shard(&mut run, "test", 0, number);
        self.runs.push_mut(run).id
    }

    fn open_pull(&mut self, at: DateTime<Utc>) -> i64 {
        let number = self.pulls.len() as i32 + 1;
        let id = self.push(at);
        let run = self.runs.last_mut().unwrap();
        (run.event, run.branch) = ("pull_request".into(), format!("change-{number}"));
        self.pulls.push(Pull {
            number,
            title: format!("Fix ROCM-{}", 20_000 + number),
            base: "main".into(),
            head_branch: run.branch.clone(),
            head_sha: run.sha.clone(),
            updated_at: at,
            ..Pull::default()
        });
        let conclusion = if Utc::now() - at < TimeDelta::minutes(1) { "" } else { "success" };
        self.checks.push(Check::new(&run.sha, "Jenkins", conclusion, "", at));
        id
    }

    fn end_checks(&mut self) {
        for check in &mut self.checks {
            check.conclusion = "success".into();
        }
    }

    fn end_nightly(&mut self) {
        self.runs.iter_mut().find(|run| run.sha == NIGHTLY_COMMIT).unwrap().finished = true;
    }
}

fn running_nightly() -> Run {
    let mut run = Run::new("nightly", "main", NIGHTLY_COMMIT, Utc::now() - TimeDelta::hours(2));
    (run.event, run.finished) = ("schedule".into(), false);
    for build in 0..NIGHTLY_BUILDS {
        run.add_job(&format!("build {build}"), "ubuntu");
    }
    for shard in 1..=NIGHTLY_SHARDS {
        add_shard(&mut run, &format!("test (shard {shard}/{NIGHTLY_SHARDS})"), shard, 0);
    }
    run
}

/// A busy one, and a quiet one with nothing but old runs.
pub fn repositories() -> Vec<Repo> {
    let hour_ago = Utc::now() - TimeDelta::hours(1);
    let (mut busy, mut quiet) = (Repo::new("acme/lib", ""), Repo::new("acme/quiet", ""));
    for number in 0..OLD_PUSHES {
        busy.push(hour_ago - HISTORY / OLD_PUSHES * number);
    }
    for number in 0..OPEN_PULLS {
        busy.open_pull(hour_ago - TimeDelta::days(3) / OPEN_PULLS * number);
    }
    busy.runs.push(running_nightly());
    for days in 4..14 {
        quiet.push(hour_ago - TimeDelta::days(days));
    }
    vec![busy, quiet]
}

/// The kind and id of each run that has ended before the day begins.
pub fn backlog(repos: &[Repo]) -> impl Iterator<Item = (&'static str, i64)> {
    let kind = |repo: &Repo, run: &Run| match run.event.as_str() {
        _ if repo.pulls.is_empty() => "an old run of the quiet repository",
        "pull_request" => "an open pull request",
        _ => "an old push",
    };
    repos.iter().flat_map(move |repo| {
        repo.runs.iter().filter(|run| run.finished).map(move |run| (kind(repo, run), run.id))
    })
}

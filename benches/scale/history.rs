//! Months of runs, stored through the product's own code.

use chrono::{DateTime, TimeDelta, Utc};
use gfxtriage::internal::{
    Attempt, Lane, NewRun, Outcome, Pull, Purpose, Report, Store, TestResult, pull_requests,
    reports::{self, NewReport},
    repositories,
};

use crate::suite::{self, FILES};

pub const CONFIGS: [&str; 3] = ["default", "distributed", "inductor"];
pub const TARGETS: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "cuda"];
/// With three configurations, a million names.
pub const CASES_PER_FILE: usize = 1112;
pub const REPOSITORY: &str = "acme/torch";
pub const CAUSES: usize = 1500;
const SHARDS: usize = 6;
/// In each lane: tests that fail until they are fixed, and tests that fail one time in ten.
const FAILING: usize = 200;
const FLAKY: usize = 300;

/// A file's and a test's number.
type Place = (usize, usize);

struct LaneState {
    target: &'static str,
    config: &'static str,
    /// Changed in place from run to run.
    shards: Vec<NewReport>,
    failing: Vec<(Place, usize)>,
    flaky: Vec<Place>,
}

pub struct History {
    lanes: Vec<LaneState>,
    random: fastrand::Rng,
    /// Of the next commit.
    pub at: DateTime<Utc>,
    commits: i32,
    pub results: u64,
}

fn running_test(random: &mut fastrand::Rng) -> Place {
    std::iter::repeat_with(|| (random.usize(..FILES), random.usize(..CASES_PER_FILE)))
        .find(|&(file, index)| suite::usual(file, index, true).is_none())
        .unwrap()
}

impl LaneState {
    fn new(target: &'static str, config: &'static str, random: &mut fastrand::Rng) -> Self {
        let shard = |number: usize| {
            let mut report = Report { format: "junit-xml".into(), ..Report::default() };
            for file in (number..FILES).step_by(SHARDS) {
                let usual = |index| {
                    suite::usual(file, index, target != "cuda")
                        .map_or(TestResult::bare(Outcome::Passed), |reason| {
                            suite::result(Outcome::Skipped, reason, None)
                        })
                };
                report.results.files.insert(
                    suite::file(config, file),
                    (0..CASES_PER_FILE)
                        .map(|index| (suite::name(file, index).into(), usual(index)))
                        .collect(),
                );
            }
            let name = format!("shard {number}");
            NewReport {
                key: name.clone(),
                attempt: Attempt::new(&name, 0),
                name,
                job_id: None,
                report,
            }
        };
        Self {
            target,
            config,
            shards: (0..SHARDS).map(shard).collect(),
            failing: (0..FAILING).map(|_| (running_test(random), random.usize(..CAUSES))).collect(),
            flaky: (0..FLAKY).map(|_| running_test(random)).collect(),
        }
    }

    fn test(&mut self, (file, index): Place) -> &mut TestResult {
        self.shards[file % SHARDS]
            .report
            .results
            .files
            .get_mut(&suite::file(self.config, file))
            .unwrap()
            .get_mut(&*suite::name(file, index))
            .unwrap()
    }

    fn fail(&mut self, place: Place, outcome: Outcome, cause: usize, random: &mut fastrand::Rng) {
        let message = suite::message(cause, random);
        let trace = suite::trace(
            &suite::file(self.config, place.0),
            &suite::name(place.0, place.1),
            &message,
        );
        *self.test(place) = suite::result(outcome, &message, Some(trace));
    }

    fn advance(&mut self, random: &mut fastrand::Rng) {
        for place in self.flaky.clone() {
            match random.usize(..20) {
                0 => self.fail(place, Outcome::Flaky, place.0, random),
                1 => self.fail(place, Outcome::Failed, place.0, random),
                _ => *self.test(place) = TestResult::bare(Outcome::Passed),
            }
        }
        for _ in 0..3 {
            let (fixed, _) = self.failing.swap_remove(random.usize(..FAILING));
            *self.test(fixed) = TestResult::bare(Outcome::Passed);
            self.failing.push((running_test(random), random.usize(..CAUSES)));
        }
        for (place, cause) in self.failing.clone() {
            self.fail(place, Outcome::Failed, cause, random);
        }
        // Skips drift in one file of fifty.
        for _ in 0..FILES / 50 {
            *self.test(running_test(random)) =
                suite::result(Outcome::Skipped, suite::ROCM_REASON, None);
        }
        let files =
            self.shards.iter_mut().flat_map(|shard| shard.report.results.files.values_mut());
        for (name, result) in files.flatten() {
            result.took = Some(suite::time(name, random));
        }
    }
}

impl History {
    /// Its commits are twelve hours apart, and end about now if it is extended to `results`.
    pub fn new(results: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let lanes: Vec<_> = TARGETS
            .iter()
            .flat_map(|target| CONFIGS.map(|config| (*target, config)))
            .map(|(target, config)| LaneState::new(target, config, &mut random))
            .collect();
        let commits = results / (lanes.len() * FILES * CASES_PER_FILE) as u64;
        Self {
            lanes,
            random,
            at: Utc::now() - TimeDelta::hours(12 * (commits as i64 + 1)),
            commits: 0,
            results: 0,
        }
    }

    pub async fn extend_to(&mut self, store: &Store, results: u64) {
        let repository =
            repositories::find_or_create(&mut store.db().await.unwrap(), REPOSITORY).await.unwrap();
        while self.results < results {
            self.commits += 1;
            for (index, state) in self.lanes.iter_mut().enumerate() {
                state.advance(&mut self.random);
                let lane = Lane {
                    project: "torch".into(),
                    repository: Some(repository),
                    branch: "main".into(),
                    pull_number: None,
                    target: state.target.into(),
                    variant: state.config.into(),
                    purpose: Purpose::Health,
                };
                let run = NewRun {
                    key: self.commits.to_string(),
                    pipeline: None,
                    commit: Some(format!("{:040x}", self.commits)),
                    committed_at: Some(self.at),
                    ran_at: self.at,
                    rocm_version: None,
                };
                // One run in thirty loses a shard.
                let is_cut = self.random.usize(..30) == 0;
                state.shards[0].report.truncated = is_cut;
                let mut stored =
                    vec![(lane.clone(), &state.shards[..SHARDS - usize::from(is_cut)])];
                let mut db = store.begin().await.unwrap();
                if index % 4 == 0 {
                    let number = self.commits * 10 + index as i32 / 4;
                    let pull = Pull {
                        number,
                        title: format!("Change {number}"),
                        body: format!(
                            "Mends {}",
                            suite::name(1, number as usize % 1000).replace("::", ".")
                        ),
                        author: None,
                        open: true,
                        labels: Vec::new(),
                        base_branch: "main".into(),
                        head_branch: "change".into(),
                        head_sha: run.commit.clone().unwrap(),
                        merge_sha: None,
                        created_at: self.at,
                        updated_at: self.at,
                        merged_at: None,
                        closed_at: None,
                    };
                    pull_requests::save(&mut db, repository, "torch", &pull).await.unwrap();
                    stored.push((Lane { pull_number: Some(number), ..lane }, &state.shards[1..2]));
                }
                for (lane, shards) in stored {
                    reports::save(&mut db, &lane, &run, shards).await.unwrap();
                    self.results += (shards.len() * FILES / SHARDS * CASES_PER_FILE) as u64;
                }
                db.commit().await.unwrap();
            }
            self.at += TimeDelta::hours(12);
            eprint!("\r{} million results", self.results / 1_000_000);
        }
        eprintln!();
    }
}

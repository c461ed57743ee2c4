//! `slow` on a seeded history whose times and noise are those of the two real JAX runs.

use std::{collections::BTreeMap, fmt::Write, io::Read};

use serde_json::Value;

use super::data;
use crate::support::{Sandbox, lines};

const TESTS: usize = 2000;
const USUAL_RUNS: i64 = 12;
const SLOW_RUNS: i64 = 3;
const TESTS_MADE_SLOWER: usize = 50;

/// The seconds of each test that passed.
fn real_times(day: &str) -> BTreeMap<String, f64> {
    let file = std::fs::File::open(data(&format!("jax-runs/{day}.tar.gz"))).unwrap();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(file));
    let mut times = BTreeMap::new();
    for mut entry in archive.entries().unwrap().map(Result::unwrap) {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        let report: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let passes = report["tests"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|test| test["outcome"] == "passed");
        times.extend(passes.filter_map(|test| {
            Some((test["nodeid"].as_str()?.to_owned(), test["call"]["duration"].as_f64()?))
        }));
    }
    times
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn tests_made_three_times_slower_are_found_within_three_runs() {
    let (first, second) = (real_times("2025-11-19"), real_times("2025-12-12"));
    let in_both = first.iter().filter(|(_, seconds)| **seconds >= 1.0);
    let (usual, noise): (Vec<f64>, Vec<f64>) =
        in_both.filter_map(|(test, seconds)| Some((*seconds, second.get(test)? / seconds))).unzip();
    assert!(usual.len() >= TESTS);

    let sandbox = Sandbox::new().await;
    let mut random = fastrand::Rng::with_seed(19);
    for days in (0..USUAL_RUNS + SLOW_RUNS).rev() {
        let mut cases = String::new();
        for (test, usual) in usual.iter().take(TESTS).enumerate() {
            let factor = if test < TESTS_MADE_SLOWER && days < SLOW_RUNS { 3.0 } else { 1.0 };
            // Either run could have been the first, so the noise goes both ways.
            let noise = random.choice(&noise).unwrap().powi(if random.bool() { 1 } else { -1 });
            write!(
                cases,
                "<testcase classname='t.T' name='{test}' time='{}'/>",
                usual * factor * noise
            )
            .unwrap();
        }
        sandbox.import("gfx942", days, format!("<testsuite>{cases}</testsuite>")).await;
    }
    let found = lines(&sandbox.json("slow --project p").await, "name");
    let number = |name: &String| name.rsplit(':').next().unwrap().parse::<usize>().unwrap();
    let (right, wrong): (Vec<_>, Vec<_>) =
        found.iter().map(number).partition(|test| *test < TESTS_MADE_SLOWER);
    println!("found {} of {TESTS_MADE_SLOWER}, with {} false alarms", right.len(), wrong.len());
    assert!(right.len() >= TESTS_MADE_SLOWER * 9 / 10 && wrong.len() <= 1, "{right:?} {wrong:?}");
}

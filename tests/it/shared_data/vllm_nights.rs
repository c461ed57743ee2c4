//! vLLM's real nights on AMD, served by the stand-in Buildkite.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveDate, TimeDelta};
use gfxtriage::internal::{standin::buildkite::Build, world::Repo};
use regex::Regex;
use serde_json::Value;

use super::data;
use crate::support::{Sandbox, lines};

/// Most steps went from MI325 to MI300 on this day.
const MOVE: NaiveDate = NaiveDate::from_ymd_opt(2026, 4, 21).unwrap();

/// Oldest first. A log holds pytest's closing totals, or nothing where the table has none.
fn nights() -> Vec<Build> {
    let table = std::fs::read_to_string(data("vllm-nights.tsv")).unwrap();
    let mut builds = BTreeMap::new();
    for row in table.lines().skip(1) {
        let fields = Vec::from_iter(row.split('\t'));
        let [night, number, name, state, passed, failed, skipped, xfailed, seconds] = fields[..]
        else {
            panic!("{row}");
        };
        let at = night.parse::<NaiveDate>().unwrap().and_hms_opt(6, 0, 0).unwrap().and_utc();
        let build = builds
            .entry(at)
            .or_insert_with(|| Build::nightly("vllm/amd-ci", number.parse().unwrap(), at));
        let job = build.add_job(name, &format!("amd_{}", name.split(':').next().unwrap()), state);
        job.soft_failed = state == "failed";
        job.log = Some(String::new());
        if let Ok(seconds) = seconds.parse::<f64>() {
            let counts = [
                (failed, "failed"),
                (passed, "passed"),
                (skipped, "skipped"),
                (xfailed, "xfailed"),
            ];
            let counts = counts
                .iter()
                .filter(|count| count.0 != "0")
                .map(|(count, word)| format!("{count} {word}"));
            job.print(&format!(
                "===== {} in {seconds:.2}s =====",
                Vec::from_iter(counts).join(", ")
            ));
            job.took = TimeDelta::seconds(seconds as i64 + 300);
        }
    }
    if let Ok(days) = std::env::var("GFXTRIAGE_TEST_DAYS_AROUND_MOVE") {
        builds.retain(|at, _| (at.date_naive() - MOVE).num_days().abs() <= days.parse().unwrap());
    }
    builds.into_values().collect()
}

/// The component and the target of a job, worked out apart from the preset's rules.
fn cell_of(name: &str) -> String {
    let (queue, label) = name.split_once(": ").unwrap();
    let target = match &queue[..5] {
        "mi250" => "gfx90a",
        "mi355" => "gfx950",
        _ => "gfx942",
    };
    let is_shard = |(_, last): &(&str, &str)| last.parse::<u8>().is_ok();
    let label = label.rsplit_once(' ').filter(is_shard).map_or(label, |(step, _)| step);
    let label = label.replace("(MI300)", "(AMD)").replace("(MI325)", "(AMD)");
    let chip = Regex::new(r"-(\dx)?MI\d+").unwrap();
    format!(
        "{} {target}",
        if label.contains("MI") { chip.replace(&label, "").into_owned() } else { label }
    )
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn each_night_shows_exactly_its_red_jobs() {
    let mut sandbox = Sandbox::new().await;
    let standin = sandbox.github(vec![Repo::new("vllm-project/vllm", "")]).await;
    sandbox.write(
        "gfxtriage.toml",
        "presets = ['vllm']\n[[source]]\nrepo = 'vllm-project/vllm'\nbuildkite = ['vllm/amd-ci']",
    );
    let mut was_red = BTreeSet::new();
    let mut was_green = BTreeSet::new();
    for night in nights() {
        standin.world().buildkite.builds.push(night.clone());
        sandbox.ok("sync --since 2026-03-30").await;
        let named = |states: &[&str]| {
            BTreeSet::from_iter(
                night
                    .jobs
                    .iter()
                    .filter(|job| states.contains(&&*job.state))
                    .map(|job| job.name.clone()),
            )
        };
        let (red, green) = (named(&["failed", "timed_out"]), named(&["passed"]));
        let date = night.created_at.date_naive().to_string();

        let grid = sandbox.json("pipeline --project vllm").await;
        let cells = lines(&grid["cells"], "component target state");
        let red_cells = BTreeSet::from_iter(
            cells.iter().filter_map(|cell| Some(cell.strip_suffix(" failed")?.to_owned())),
        );
        assert_eq!(red_cells, red.iter().map(|name| cell_of(name)).collect(), "{date}");

        let recovered = lines(&grid["recovered"], "component target");
        assert!(recovered.iter().all(|cell| was_red.contains(cell) && !red_cells.contains(cell)));
        was_red.extend(red_cells);

        let open = sandbox.json("jobs --project vllm").await;
        let listed = BTreeSet::from_iter(lines(&open, "job"));
        assert_eq!(Vec::from_iter(red.difference(&listed)), Vec::<&String>::new(), "{date}");
        assert_eq!(Vec::from_iter(green.intersection(&listed)), Vec::<&String>::new(), "{date}");

        if night.created_at.date_naive() == MOVE {
            assert_history_goes_on(&open, &was_green);
        }
        let green_cells = cells.iter().filter_map(|cell| cell.strip_suffix(" passed"));
        was_green = green_cells.map(str::to_owned).collect();
    }
    // To look at the pages of these nights, restore that backup.
    if let Ok(path) = std::env::var("GFXTRIAGE_TEST_BACKUP") {
        sandbox.ok(&format!("backup {path}")).await;
    }
    let checks = sandbox.ok("doctor").await.stdout;
    assert!(!checks.contains("not shards of each other"), "{checks}");
}

/// `was_green` has the cells that passed in the night before the move.
fn assert_history_goes_on(open: &Value, was_green: &BTreeSet<String>) {
    let name = |job: &Value| job["job"].as_str().unwrap().to_owned();
    let moved = open.as_array().unwrap().iter().filter(|job| name(job).starts_with("mi300"));
    let (broken, others): (Vec<_>, Vec<_>) =
        moved.partition(|job| was_green.contains(&cell_of(&name(job))));
    assert!(broken.len() >= 10);
    for job in broken {
        assert!(job["last_passed_at"].as_str().unwrap().starts_with("2026-04-20"), "{job}");
    }
    assert!(others.iter().any(|job| job["since"].as_str() < Some("2026-04-21")));
}

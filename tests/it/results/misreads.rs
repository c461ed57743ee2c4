//! Red must not read as green, whatever the shards, clocks and runners do.

use chrono::{TimeDelta, Utc};
use serde_json::json;

use crate::{
    ci::sync::SYNC,
    support::{
        Sandbox,
        fixtures::{
            days_ago, junit, junit_at, junit_failing_with, repo_with, run_with, tar_gz, zipped,
        },
        lines,
        site::Site,
    },
};

const LANE: &str = "--project p --target gfx942";

async fn failures(sandbox: &Sandbox) -> Vec<String> {
    let found = lines(&sandbox.json("failures --project p").await, "test state");
    found.iter().map(|line| line.replace("tests/t.py::T::", "")).collect()
}

fn output_of_runner(name: &str) -> String {
    std::fs::read_to_string(format!("tests/runners/output/{name}")).unwrap()
}

fn write_archive(sandbox: &Sandbox, name: &str, hour: u32, tests: &str) {
    let report = junit_at(&format!("2026-03-01T{hour:02}:00:00"), tests);
    sandbox.write(name, tar_gz(&[("test-reports/r.xml", report.as_bytes())]));
}

#[tokio::test]
async fn two_archives_ran_side_by_side_unless_they_are_of_one_job() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    write_archive(&sandbox, "A.tar.gz", 1, "a!");
    write_archive(&sandbox, "B.tar.gz", 2, "a");
    let server = format!("--server {}", site.url);
    for (variant, imports, expected) in [
        ("together", vec!["A.tar.gz B.tar.gz".to_owned()], "1 0"),
        ("apart", vec!["A.tar.gz".into(), "B.tar.gz".into()], "1 0"),
        ("sent", vec![format!("A.tar.gz {server}"), format!("B.tar.gz {server}")], "1 0"),
        ("jobs", vec!["A.tar.gz --job 1".into(), "B.tar.gz --job 2".into()], "1 0"),
        ("retry", vec!["B.tar.gz --job 1".into(), "A.tar.gz --job 1".into()], "0 1"),
    ] {
        let mut run = json!(null);
        for import in imports {
            run =
                sandbox.json(&format!("import {import} {LANE} --variant {variant} --run 7")).await;
        }
        let expected = format!("{expected} 2026-03-01T01:00:00Z");
        assert_eq!(lines(&json!([run]), "counts.failed counts.flaky at"), [expected], "{variant}");
    }
}

#[tokio::test]
async fn the_documented_step_of_actions_makes_one_run_of_its_shards() {
    let manual = std::fs::read_to_string("docs/api.md").unwrap();
    let script = manual.split_once("  run: |\n").unwrap().1.split_once("```").unwrap().0;
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let token = sandbox.json("tokens create ci --scope upload").await;
    for (run, shard, tests) in [(1, 0, "a!"), (1, 1, "b c"), (2, 1, "b c"), (2, 0, "a!")] {
        sandbox.write(
            "test-reports/r.xml",
            junit_at(&format!("2026-03-0{run}T0{shard}:00:00"), tests),
        );
        let mut step = tokio::process::Command::new("bash");
        step.args(["-ec", script]).current_dir(&sandbox.folder).env("no_proxy", "127.0.0.1");
        step.env("SERVER", &site.url).env("GFXTRIAGE_TOKEN", token["token"].as_str().unwrap());
        step.env("GITHUB_REF_NAME", "main")
            .env("GITHUB_JOB", "test")
            .env("SHARD", shard.to_string());
        step.env("GITHUB_SHA", format!("{run:040}")).env("GITHUB_RUN_ID", run.to_string());
        assert!(step.output().await.unwrap().status.success());
    }
    assert_eq!(lines(&sandbox.json("runs list").await, "counts.passed counts.failed"), ["2 1"; 2]);
    assert_eq!(lines(&sandbox.json("failures --project jax").await, "state"), ["failing"]);
}

#[tokio::test]
async fn a_report_from_the_future_hides_no_later_run() {
    let sandbox = Sandbox::new().await;
    let import = async |from_now: TimeDelta, tests| {
        sandbox.write("r.xml", junit_at(&(Utc::now() + from_now).to_rfc3339(), tests));
        sandbox.ok(&format!("import r.xml {LANE}")).await.stderr
    };
    assert!(import(TimeDelta::days(365), "a").await.contains("lies in the future"));
    assert!(!import(TimeDelta::hours(-2), "a!").await.contains("future"));
    import(TimeDelta::hours(-1), "a!").await;
    assert_eq!(failures(&sandbox).await, ["a new"]);
}

#[tokio::test]
async fn a_whole_green_run_of_a_quiet_suite_closes_its_failures() {
    for (red, green) in [
        ("gtest-quiet-case.log", "gtest-quiet-none.log"),
        ("gtest-quiet-setup.log", "gtest-quiet-none.log"),
        ("gtest-brief-case.log", "gtest-brief-none.log"),
        ("pytest-dots-case.log", "pytest-dots-none.log"),
        ("pytest-quiet-case.log", "pytest-quiet-none.log"),
    ] {
        let sandbox = Sandbox::new().await;
        sandbox.import("gfx942", 5, output_of_runner(green)).await;
        sandbox.import("gfx942", 4, output_of_runner(red)).await;
        let open = failures(&sandbox).await;
        assert!(
            !open.is_empty() && open.iter().all(|line| line.ends_with(" new")),
            "{red}: {open:?}"
        );
        sandbox.import("gfx942", 3, output_of_runner(green)).await;
        assert_eq!(failures(&sandbox).await, [""; 0], "{red}");
        let diff = sandbox.json(&format!("diff {LANE}")).await;
        assert_eq!(diff["fixed"].as_array().unwrap().len(), open.len(), "{red}");
    }
}

#[tokio::test]
async fn a_quiet_run_that_is_smaller_or_of_another_suite_closes_nothing() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 4, output_of_runner("gtest-quiet-case.log")).await;
    let other = output_of_runner("gtest-quiet-none.log").replace("Solver", "Sparse");
    let other = other.replace("5 tests", "4 tests").replace("3 tests from", "2 tests from");
    sandbox.import("gfx942", 3, other.replace("PASSED  ] 4", "PASSED  ] 3")).await;
    assert_eq!(lines(&sandbox.json("runs list").await, "complete"), ["true"; 2]);
    assert_eq!(failures(&sandbox).await, ["Axpy::Strided not-run", "Solver::Lu not-run"]);
}

#[tokio::test]
async fn totals_that_disagree_show_on_the_run_s_page_and_on_the_status_page() {
    let sandbox = Sandbox::new().await;
    sandbox.write("whole.xml", junit("b"));
    sandbox.write("r.xml", junit("a").replace("<testsuite ", r#"<testsuite failures="2" "#));
    let import = sandbox.ok(&format!("import r.xml whole.xml {LANE}")).await;
    let sentence = "The XML counts 2 failures, and 0 could be read.";
    assert!(import.stderr.contains(sentence), "{}", import.stderr);
    let runs = sandbox.json("runs list").await;
    assert_eq!(lines(&runs, "complete counts.passed counts.failed unnamed"), ["false 2 2 2"]);

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let address = format!("/runs/{}", runs[0]["id"]);
    assert!(site.page(&address).await.texts(".notice")[0].contains(sentence));
    let status = site.page("/status").await;
    assert!(status.row(&["r.xml"]).contains(sentence));
    assert_eq!(status.links("tbody a"), [address]);
}

#[tokio::test]
async fn a_new_error_of_an_old_failure_is_new_until_the_two_are_merged() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 40, junit("a")).await;
    sandbox.import("gfx942", 30, junit_failing_with("OSError: old", "a!")).await;
    sandbox.import("gfx942", 0, junit_failing_with("OSError: fresh", "a!")).await;
    assert_eq!(failures(&sandbox).await, ["a new"]);

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let ids = lines(&sandbox.json("inspect cause 'OSError: fresh' 'OSError: old'").await, "id");
    let cause = site.api(&format!("/causes/{}", ids[0])).await;
    let dates = lines(&cause["onsets"], "last_pass.at last_other_failure.at first_failure.at");
    let day = |days| days_ago(days).date_naive().to_string();
    assert_eq!(Vec::from_iter(dates[0].split(' ').map(|at| &at[..10])), [40, 30, 0].map(day));
    assert!(cause["since"].as_str().unwrap().starts_with(&day(0)));

    site.submit(&format!("/causes/{}", ids[0]), &[("merge", &ids[1])]).await;
    assert_eq!(failures(&sandbox).await, ["a failing"]);
}

#[tokio::test]
async fn a_cause_is_back_whichever_of_its_many_tests_had_been_fixed() {
    let sandbox = Sandbox::new().await;
    let many: String = (0..20).map(|test| format!("a{test}! ")).collect();
    for (day, tests) in [(11, format!("{many} z!")), (3, "z!".into()), (5, "z".into())] {
        sandbox.write("r.xml", junit_failing_with("OSError: full", &tests));
        sandbox.ok(&format!("import r.xml {LANE} --at 2026-03-{day:02}")).await;
    }
    let review = sandbox.json("review --week 2026-W11").await;
    let sections = review["sections"].as_array().unwrap().iter();
    let mut groups = sections.flat_map(|section| section["groups"].as_array().unwrap());
    let back = groups.find(|group| group["key"] == "back").unwrap();
    assert!(lines(&back["items"], "detail")[0].starts_with("21 new failures"));
}

#[tokio::test]
async fn names_with_a_random_id_do_not_pile_up() {
    let sandbox = Sandbox::new().await;
    let mut random = fastrand::Rng::with_seed(3);
    for days in [3, 2, 1] {
        let tests: String = (0..100).map(|_| format!("job[{:08x}]! ", random.u32(..))).collect();
        let steady = if days == 3 { "sized[128]!" } else { "sized[256]" };
        sandbox.import("gfx942", days, junit(&format!("{tests}{steady}"))).await;
    }
    let open = failures(&sandbox).await;
    assert_eq!((open.len(), open[100].as_str()), (101, "sized[128] not-run"));
}

#[tokio::test]
async fn a_run_has_the_newest_rocm_version_of_its_jobs() {
    let mut run = run_with(1, "a");
    for version in ["7.10.0", "7.9.0"] {
        run.add_job(&format!("test rocm{version}"), "linux-mi300");
        run.add_artifact(&format!("test-reports-rocm{version}"), zipped("b"));
    }
    let mut sandbox = Sandbox::new().await;
    let _github = sandbox.github(vec![repo_with(vec![run])]).await;
    sandbox.ok(SYNC).await;
    assert_eq!(lines(&sandbox.json("runs list").await, "rocm_version"), ["7.10.0"]);
}

//! Red jobs that no named test explains.

use gfxtriage::internal::world::Run;
use serde_json::json;

use super::sync::SYNC;
use crate::support::{
    Sandbox,
    fixtures::{COMPILE_ERROR, days_ago, failed_step, gtest_log, repo_with},
    lines,
    site::Site,
};

const OPEN: &str = "jobs --project lib";

fn run(days: i64) -> Run {
    Run::new("ci", "main", &format!("{days:040}"), days_ago(days))
}

/// Builds for two systems, and tests on one.
fn run_with_builds(days: i64, windows_error: Option<&str>) -> Run {
    let mut run = run(days);
    run.add_job("build (linux)", "ubuntu");
    let windows = run.add_job("build (windows)", "windows-2025");
    if let Some(error) = windows_error {
        windows.fail_at("Compile").print(&failed_step(error));
    }
    run.add_job("test blas", "linux-mi300").print(&gtest_log("a"));
    run
}

#[tokio::test]
async fn a_broken_build_is_triaged_as_a_failed_test_is() {
    let mut sandbox = Sandbox::new().await;
    let mut runs = vec![run_with_builds(3, None), run_with_builds(2, Some(COMPILE_ERROR))];
    runs[1].add_job("lint", "ubuntu").conclusion = "cancelled".into();
    let broken = runs[1].jobs[1].clone();
    let github = sandbox.github(vec![repo_with(runs)]).await;
    sandbox.ok(SYNC).await;

    let open = sandbox.json(OPEN).await;
    assert_eq!(
        lines(&open, "job component os target kind step state line"),
        [format!("build (windows) build windows any build Compile new {COMPILE_ERROR}")]
    );
    assert_eq!(sandbox.json("failures --project lib").await, json!([]));
    assert_eq!(sandbox.json(&format!("{OPEN} --os linux")).await, json!([]));

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let cause = open[0]["cause"].as_str().unwrap();
    assert_eq!(
        lines(&site.api("/inbox").await["items"], "id components"),
        [format!("{cause} [build]")]
    );
    let onset = &site.api(&format!("/causes/{cause}")).await["onsets"];
    assert_eq!(
        lines(onset, "last_pass.commit first_failure.commit"),
        [format!("{:040} {:040}", 3, 2)]
    );
    let draft = site.api(&format!("/causes/{cause}/ticket")).await;
    assert!(draft["text"].as_str().unwrap().contains("OS: Windows"), "{draft}");
    for text in [&broken.id.to_string(), &broken.runner, "build stopped"] {
        let found = site.api(&format!("/search?q={text}")).await;
        assert_eq!(lines(&found["jobs"], "job"), ["build (windows)"], "{text}");
    }

    let rule =
        |os| [("project", "lib"), ("ticket", "ROCM-12345"), ("components", "build"), ("os", os)];
    site.submit("/known-issues/new", &rule("linux")).await;
    assert_eq!(lines(&sandbox.json(OPEN).await, "tickets"), ["[]"]);
    site.submit("/known-issues/new", &rule("windows")).await;
    assert_eq!(lines(&sandbox.json(OPEN).await, "tickets"), ["[ROCM-12345]"]);
    assert!(site.page("/inbox").await.says("Nothing to triage"));

    github.world().repos[0].runs.push(run_with_builds(1, None));
    sandbox.ok(SYNC).await;
    assert_eq!(sandbox.json(OPEN).await, json!([]));
}

#[tokio::test]
async fn a_log_that_is_gone_empty_or_binary_still_gives_a_job_failure() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run(1);
    run.add_job("build gone", "ubuntu").fail_at("Compile");
    run.add_job("build empty", "ubuntu").fail_at("Compile").log = Some("".into());
    run.add_job("build binary", "ubuntu").fail_at("Compile").log = Some(vec![0; 4000].into());
    let markup = "a.cpp:1:1: error: <script>alert(1)</script>";
    run.add_job("build markup", "ubuntu").fail_at("Compile").print(&failed_step(markup));
    let _github = sandbox.github(vec![repo_with(vec![run])]).await;
    sandbox.ok(SYNC).await;

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let open = sandbox.json(OPEN).await;
    assert_eq!(lines(&open, "kind step"), ["build Compile"; 4]);
    for job in open.as_array().unwrap() {
        let page = site.page(&format!("/jobs/{}", job["id"])).await;
        match job["job"].as_str().unwrap() {
            "build markup" => assert_eq!(page.texts("#excerpt mark"), [markup]),
            "build gone" => assert!(page.texts("#note")[0].starts_with("Its log is missing")),
            _ => assert_eq!(page.texts("#note"), ["Its log is empty, or is not text."]),
        }
    }
}

/// Each test takes a minute. The step runs out of time while the last one has run for `minutes`.
fn timed_out_after(minutes: i64) -> String {
    let mut timed = vec![(0, "[==========] Running 40 tests from 1 test suite.".to_owned())];
    for test in 0..10 {
        timed.push((test, format!("[ RUN      ] S.t{test}")));
        timed.push((test + 1, format!("[       OK ] S.t{test} (60000 ms)")));
    }
    timed.push((10, "[ RUN      ] S.last".to_owned()));
    timed.push((
        10 + minutes,
        "##[error]The action 'Test' has timed out after 60 minutes.".to_owned(),
    ));
    let stamped = |(minute, line): &(i64, String)| {
        let at = days_ago(1) + chrono::TimeDelta::minutes(*minute);
        format!("{} {line}\n", at.format("%FT%T.0000000Z"))
    };
    timed.iter().map(stamped).collect()
}

#[tokio::test]
async fn a_timeout_blames_a_test_only_if_that_test_hung() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run(1);
    for (name, minutes) in
        [("test slow (shard 1/2)", 1), ("test slow (shard 2/2)", 0), ("test hung", 50)]
    {
        run.add_job(name, "linux-mi300").fail().log = Some(timed_out_after(minutes).into());
    }
    let _github = sandbox.github(vec![repo_with(vec![run])]).await;
    sandbox.ok(SYNC).await;

    let tests = sandbox.json("failures --project lib").await;
    assert_eq!(lines(&tests, "test component"), ["S::last test hung"]);
    let jobs = sandbox.json(OPEN).await;
    assert_eq!(lines(&jobs, "component kind"), ["test slow timeout"; 2]);
    assert_eq!(jobs[0]["cause"], jobs[1]["cause"]);
    assert!(jobs[0]["message"].as_str().unwrap().contains("It had finished 10 of 40 tests."));
}

#[tokio::test]
async fn inspect_log_gives_the_key_line_and_settings_can_name_another() {
    let sandbox = Sandbox::without_database();
    sandbox.write(
        "red.log",
        failed_step(&format!("quota: 3 of 3 licences are taken\n{COMPILE_ERROR}")),
    );
    sandbox.write("green.log", gtest_log("a"));
    let found = sandbox.json("inspect log red.log").await;
    assert_eq!((&found["line"], &found["kind"]), (&json!(COMPILE_ERROR), &json!("build")));
    assert!(found["excerpt"].as_str().unwrap().contains("build stopped"));
    assert_eq!(sandbox.json("inspect log green.log").await["line"], json!(null));
    sandbox.fails("inspect log none.log", &["cannot read none.log"]).await;

    sandbox.write("gfxtriage.toml", "key_lines = ['^quota: ']");
    assert_eq!(
        sandbox.json("inspect log red.log").await["line"],
        "quota: 3 of 3 licences are taken"
    );
}

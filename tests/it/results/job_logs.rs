//! Results in job logs, and what a run says of its shards and lost jobs.

use gfxtriage::internal::{
    standin::{Fault, StandIn},
    world::Run,
};

use crate::{
    ci::sync::{SYNC, runs},
    support::{
        Sandbox,
        fixtures::{days_ago, gtest_log, pytest_log, repo_with, rocminfo, run_with, zipped},
        lines,
        site::Site,
    },
};

pub fn log_requests(github: &StandIn) -> usize {
    github.world().requests.iter().filter(|seen| seen.uri.ends_with("/logs")).count()
}

#[tokio::test]
async fn a_crash_in_the_log_joins_the_job_s_report() {
    let mut sandbox = Sandbox::new().await;
    let mut crashed = run_with(1, "a b!");
    crashed.jobs[0].fail().print(
        "==== test session starts ====\ncollected 3 items\n\ntests/t.py::T::a PASSED [ 33%]\n\
         tests/t.py::T::c Memory access fault by GPU node-2 (Agent handle: 0x55) \
         on address 0x7f. Reason: Unknown.\n\
         Fatal Python error: Aborted\n##[error]Process completed with exit code 134.",
    );
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a b! c"), crashed])]).await;
    sandbox.ok(SYNC).await;

    assert_eq!(runs(&sandbox).await, ["gfx942 1 2 0 false", "gfx942 2 1 0 true"]);
    let failures = lines(&sandbox.json("failures --project lib").await, "test state message");
    assert!(
        failures[0].starts_with("tests/t.py::T::c new Memory access fault by GPU"),
        "{failures:?}"
    );
    assert_eq!(failures[1], "tests/t.py::T::b failing RuntimeError: b broke");
    assert_eq!(log_requests(&github), 2, "the last pass tells what has changed");
}

#[tokio::test]
async fn the_log_of_a_green_job_that_no_failure_follows_is_not_fetched() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a"), run_with(1, "a")])]).await;
    sandbox.ok(SYNC).await;
    assert_eq!((runs(&sandbox).await.len(), log_requests(&github)), (2, 0));
}

#[tokio::test]
async fn a_log_only_lane_is_narrowed_to_its_chip_and_keeps_its_lost_shard() {
    // Whether the lost shard is read first or last must not matter.
    for order in [[1, 2, 3], [3, 2, 1]] {
        let mut sandbox = Sandbox::new().await;
        let mut run = Run::new("ci", "main", "sha", days_ago(1));
        for shard in order {
            let job = run.add_job(
                &format!("Test rocfft (shard {shard}/4) (gfx110X-all) (xfail)"),
                "linux-gfx110X-gpu",
            );
            match shard {
                1 => job.fail_at("Fetch artifacts").runner = "bench-7".into(),
                _ => drop(job.print(
                    &(rocminfo("gfx1036")
                        + &rocminfo("gfx1103")
                        + &gtest_log(&format!("a{shard} b{shard}!"))),
                )),
            }
        }
        run.add_job("Build gfx110X-all", "big-cpu").fail().print("FAILED: libfoo.so");
        let github = sandbox.github(vec![repo_with(vec![run])]).await;
        let slow = github.world().repos[0].runs[0].jobs[2].id;
        let delay = std::time::Duration::from_millis(400);
        github.world().faults.push(Fault {
            on: format!("{slow}/logs"),
            times: 1,
            delay,
            ..Fault::default()
        });
        sandbox.ok(SYNC).await;

        let found = sandbox.json("runs list").await;
        let fields = "target counts.passed counts.failed reported_shards shards \
                      infrastructure_failures muted";
        assert_eq!(lines(&found, fields), ["gfx1103 2 2 2 4 1 true"]);
        assert_eq!(log_requests(&github), 4, "three shards and the build");
        let site = Site::start(&sandbox, "serve").await;
        let page = site.page(&format!("/runs/{}", found[0]["id"])).await;
        assert!(
            page.says("2 of 4 shards left a report")
                && page.says("at the step “Fetch artifacts” on bench-7")
        );
        assert!(site.page("/targets/gfx110X").await.says("Fetch artifacts"));
        site.page("/").await.row(&[
            "4 still failing",
            "2 of 4 shards",
            "2 of 4 jobs failed",
            "muted",
        ]);
    }
}

#[tokio::test]
async fn a_job_that_fails_before_its_tests_fixes_nothing_and_a_rerun_heals_the_run() {
    let mut sandbox = Sandbox::new().await;
    let mut lost = Run::new("ci", "main", "later", days_ago(1));
    lost.add_job("test", "linux-mi300").fail_at("Start the container");
    let mut cancelled = Run::new("ci", "main", "latest", days_ago(0));
    cancelled.add_job("test", "linux-mi300").conclusion = "cancelled".into();
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a b!"), lost, cancelled])]).await;
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await, ["gfx942 0 0 0 false", "gfx942 1 1 0 true"]);
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "state"), ["not-run"]);

    {
        let run = &mut github.world().repos[0].runs[1];
        run.rerun_failed_jobs(days_ago(0));
        run.add_job("test", "linux-mi300").print(&pytest_log("a b"));
    }
    sandbox.ok(SYNC).await;
    assert_eq!(
        lines(&sandbox.json("runs list").await, "counts.passed complete infrastructure_failures")
            [0],
        "2 true 0"
    );
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "state"), [""; 0]);
}

#[tokio::test]
async fn a_quiet_log_counts_its_passes_without_proving_any() {
    let mut sandbox = Sandbox::new().await;
    let mut quiet = Run::new("ci", "main", "later", days_ago(1));
    quiet
        .add_job("test", "linux-mi300")
        .print("==== test session starts ====\n.......  [100%]\n==== 7 passed in 1.00s ====");
    let _github = sandbox.github(vec![repo_with(vec![run_with(2, "a!"), quiet])]).await;
    sandbox.ok(SYNC).await;
    assert_eq!(lines(&sandbox.json("runs list").await, "counts.passed unnamed"), ["7 7", "0 0"]);
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "state"), ["not-run"]);
}

#[tokio::test]
async fn a_log_that_cannot_be_had_now_holds_up_no_report_and_is_read_later() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run_with(1, "a b!");
    run.jobs[0].fail().print(&pytest_log("a b! c!"));
    let github = sandbox.github(vec![repo_with(vec![run])]).await;
    github.world().faults.push(Fault {
        on: "/logs/".into(),
        times: 5,
        status: Some(503),
        ..Fault::default()
    });
    assert!(sandbox.ok(SYNC).await.stderr.contains("503"));
    assert_eq!(runs(&sandbox).await, ["gfx942 1 1 0 true"]);
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await, ["gfx942 1 2 0 true"]);
}

#[tokio::test]
async fn one_job_s_artifacts_for_several_targets_go_to_each() {
    let mut sandbox = Sandbox::new().await;
    let mut run = Run::new("ci", "main", "sha", days_ago(1));
    run.add_job("collect", "ubuntu-latest");
    run.add_artifact("results-gfx942", zipped("a"));
    run.add_artifact("results-gfx950", zipped("a!"));
    let _github = sandbox.github(vec![repo_with(vec![run])]).await;
    sandbox.ok(SYNC).await;
    let mut found = runs(&sandbox).await;
    found.sort();
    assert_eq!(found, ["gfx942 1 0 0 true", "gfx950 0 1 0 true"]);
}

#[tokio::test]
async fn a_lane_that_misses_its_cadence_is_dark() {
    let mut sandbox = Sandbox::new().await;
    let github =
        sandbox.github(vec![repo_with((5..10).map(|day| run_with(day, "a")).collect())]).await;
    sandbox.ok(SYNC).await;
    let site = Site::start(&sandbox, "serve").await;
    assert_eq!(site.page("/").await.texts(".counts a"), ["no recent run"]);
    github.world().repos[0].runs.push(run_with(0, "a"));
    sandbox.ok(SYNC).await;
    assert_eq!(site.page("/").await.texts(".counts a"), ["no failures"]);
}

#[tokio::test]
async fn a_runner_s_plan_may_come_first_and_a_file_may_fail_without_starting() {
    let sandbox = Sandbox::without_database();
    sandbox.write(
        "gfxtriage.toml",
        "[[runner]]\nname = 'lab'\nstart = '^Running (?<file>.+)'\npassed = '^OK'\n\
         failed = '^BROKEN (?<file>.+)'\nplanned = '^Plan: (?<files>[0-9]+)'",
    );
    sandbox.write("job.log", "Plan: 3\nRunning b.py\nOK\nBROKEN a.py\n");
    let found = sandbox.json("inspect report job.log").await;
    assert_eq!(lines(&found["failures"], "test"), ["a.py"]);
    assert_eq!(found["mismatch"], "The runner stopped after 2 of its 3 files.");
}

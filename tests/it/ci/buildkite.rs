//! Buildkite's builds, as pipelines and jobs.

use chrono::{TimeDelta, Utc};
use gfxtriage::internal::standin::{StandIn, buildkite::Build};

use super::presets::lanes;
use crate::{
    reviews::weekly::titles,
    support::{
        Sandbox,
        fixtures::{days_ago, junit, pytest_log, repo_with},
        lines,
        site::Site,
    },
};

pub const SETTINGS: &str = "[[source]]\nrepo = 'acme/lib'\nbuildkite = ['acme/amd']\n";
const EXIT: &str = "🚨 Error: The command exited with status 1";

pub async fn start(builds: Vec<Build>) -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new().await;
    let standin = sandbox.github(vec![repo_with(Vec::new())]).await;
    standin.world().buildkite.builds = builds;
    sandbox.write("gfxtriage.toml", SETTINGS);
    (sandbox, standin)
}

/// A nightly of so many days ago, with a red job and a green one.
pub fn night(days: i64) -> Build {
    let mut build = Build::nightly("acme/amd", 100 - days, days_ago(days));
    build
        .add_job("Engine", "amd_mi300_1", "passed")
        .artifacts
        .push(("out/junit.xml".into(), junit("a b").into()));
    build.add_job("Kernels", "amd_mi300_1", "failed").print(&pytest_log("c d!"));
    build
}

#[tokio::test]
async fn each_kind_of_job_ends_up_as_what_it_is() {
    let mut build = Build::nightly("acme/amd", 7117, days_ago(1));
    build.add_job(":docker: build image", "cpu", "passed");
    for (index, tests) in [(0, "a"), (1, "b")] {
        let shard = build.add_job(&format!("mi300_1: LoRA {}", index + 1), "amd_mi300_1", "passed");
        shard.print(&pytest_log(tests)).parallel = Some((index, 2));
    }
    for index in 0..2 {
        let namesake = build.add_job("Models", "amd_mi355_1", "failed");
        namesake.print(&format!("ModuleNotFoundError: No module named 'x'\n{EXIT}")).parallel =
            Some((index, 2));
    }
    build.add_job("Attention (H100-MI300)", "amd_mi250_1", "failed").print(&pytest_log("c!"));
    build.retry("passed").print(&pytest_log("c"));
    build.add_job("Attention (H100-MI300)", "gpu_h100_queue", "passed").print(&pytest_log("c"));
    build.add_job("Soft", "amd_mi300_1", "failed").print(&pytest_log("d!")).soft_failed = true;
    let running = "=== test session starts ===\ntests/t.py::T::e PASSED [ 10%]\ntests/t.py::T::f ";
    build
        .add_job("Slow", "amd_mi300_1", "timed_out")
        .print(&format!("{running}\n# Received cancellation signal"));
    build.add_job("Lost", "amd_mi300_1", "failed").print(running).exit_status = Some(-1);
    build.add_job("Stopped", "amd_mi300_1", "canceled").print(running);
    for state in ["blocked", "broken", "skipped", "waiting_failed"] {
        build.add_job(state, "amd_mi300_1", state);
    }
    let (sandbox, standin) = start(vec![build]).await;
    sandbox.ok("sync").await;

    assert_eq!(
        lanes(&sandbox).await,
        [
            "lib acme/lib main cuda Attention (H100) amd 1 0",
            "lib acme/lib main gfx90a Attention (H100) amd 0 0",
            "lib acme/lib main gfx942 LoRA amd 2 0",
            "lib acme/lib main gfx942 Lost amd 1 0",
            "lib acme/lib main gfx942 Slow amd 1 0",
            "lib acme/lib main gfx942 Soft amd 0 1",
            "lib acme/lib main gfx942 Stopped amd 1 0",
            "lib acme/lib main gfx950 Models amd 0 0",
        ]
    );
    let runs = lines(&sandbox.json("runs list").await, "variant counts.flaky shards muted");
    for expected in ["Attention (H100) amd 1 1 false", "LoRA amd 0 2 false", "Soft amd 0 1 true"] {
        assert!(runs.iter().any(|run| run == expected), "{runs:?}");
    }
    let mut jobs = lines(&sandbox.json("jobs --project lib").await, "job kind");
    jobs.sort();
    assert_eq!(
        jobs,
        ["Lost setup", "Models (shard 1/2) script", "Models (shard 2/2) script", "Slow timeout"]
    );
    let grid = sandbox.json("pipeline --project lib --id 7117").await;
    assert_eq!(grid["jobs"]["skipped"], 4);
    let cells = lines(&grid["cells"], "component state");
    assert!(
        cells.contains(&"Soft failed".into()) && cells.contains(&"Stopped missing".into()),
        "{cells:?}"
    );

    standin.world().requests.clear();
    sandbox.ok("sync").await;
    let requests =
        standin.world().requests.iter().filter(|seen| seen.uri.starts_with("/buildkite")).count();
    assert_eq!(requests, 1);
    Site::start(&sandbox, "serve --no-worker")
        .await
        .page("/status")
        .await
        .row(&["acme/amd", "acme/lib", "1"]);
}

#[tokio::test]
async fn a_pull_request_is_judged_against_the_nightly_without_github() {
    let mut pull = Build { source: "webhook", branch: "ada:fix".into(), ..night(0) };
    pull.pull = Some((41, "main".into()));
    pull.jobs[1].print(&pytest_log("c! d!"));
    let untracked = Build { branch: "scratch".into(), ..night(2) };
    let (mut sandbox, standin) = start(vec![night(1), pull, untracked]).await;
    sandbox.set("GITHUB_TOKEN", "");
    assert!(sandbox.ok("sync").await.stderr.contains("GITHUB_TOKEN is not set"));
    let expected = [
        "41 gfx942 Engine amd 2 0",
        "41 gfx942 Kernels amd 0 2",
        "gfx942 Engine amd 2 0",
        "gfx942 Kernels amd 1 1",
    ];
    assert_eq!(lanes(&sandbox).await, expected.map(|lane| format!("lib acme/lib main {lane}")));

    let head_sha = standin.world().buildkite.builds[1].commit.clone();
    let pull = gfxtriage::internal::world::Pull {
        number: 41,
        base: "main".into(),
        head_sha,
        updated_at: Utc::now(),
        ..Default::default()
    };
    standin.world().repos[0].pulls.push(pull);
    sandbox.aim_at(&standin);
    sandbox.ok("sync").await;
    let report = sandbox.json("pr acme/lib#41").await;
    assert_eq!(
        lines(&report["failures"], "test verdict"),
        ["tests/t.py::T::c new", "tests/t.py::T::d on-base"]
    );
}

#[tokio::test]
async fn long_lists_are_read_whole_and_a_late_retry_far_down_is_found() {
    let (sandbox, standin) = start(Vec::from_iter((1..=13).map(night))).await;
    standin.world().buildkite.most_per_page = Some(1);
    sandbox.ok("sync").await;
    assert_eq!(sandbox.count("SELECT count(*) FROM job WHERE state = 'read'").await, 26);

    {
        let mut world = standin.world();
        let old = &mut world.buildkite.builds[5];
        old.retry("passed").print(&pytest_log("c d"));
        old.finished_at = Some(Utc::now() - TimeDelta::minutes(1));
        world.requests.clear();
    }
    sandbox.ok("sync").await;
    assert_eq!(sandbox.count("SELECT count(*) FROM run WHERE flaky = 1").await, 1);
    let lists =
        standin.world().requests.iter().filter(|seen| seen.uri.contains("/builds?")).count();
    assert_eq!(lists, 2);
}

#[tokio::test]
async fn rules_place_its_jobs_and_can_be_applied_later() {
    let (sandbox, _standin) = start(vec![night(1)]).await;
    sandbox.ok("sync").await;
    let rules = "[[source.rule]]\nworkflow = '^amd$'\nrunner = 'mi300_(?<gpus>\\d)'\njob = '^Kernels'\n\
                 event = 'schedule'\nvariant = '{gpus}-gpu'\n[[source.rule]]\njob = 'Engine'\nignore = true";
    sandbox.write("gfxtriage.toml", format!("{SETTINGS}{rules}"));
    sandbox.ok("rules apply").await;
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "variant"), ["1-gpu"]);
    assert_eq!(
        lines(&sandbox.json("pipeline --project lib").await["cells"], "component"),
        ["Kernels"]
    );
}

#[tokio::test]
async fn the_review_names_the_jobs_that_recovered() {
    let mut builds = Vec::new();
    for (days, red) in [(14, ["Mended", "Broken"]), (7, ["Broken", "New"])] {
        let mut build = Build::nightly("acme/amd", 100 - days, days_ago(days));
        for name in ["Mended", "Broken", "New", "Sound"] {
            if red.contains(&name) {
                build.add_job(name, "amd_mi300_1", "failed").print(EXIT);
            } else {
                build.add_job(name, "amd_mi300_1", "passed");
            }
        }
        builds.push(build);
    }
    let (sandbox, _standin) = start(builds).await;
    sandbox.ok(&format!("sync --since {}", days_ago(16).date_naive())).await;
    let week = days_ago(7).format("%G-W%V").to_string();
    assert_eq!(titles(&sandbox, &week, "recovered").await, ["`Mended` on gfx942"]);
}

#[tokio::test]
async fn a_build_s_number_can_be_told_from_an_id() {
    let builds = [(2, 1), (1, 2)].map(|(days, number)| Build { number, ..night(days) });
    let (sandbox, _standin) = start(builds.into()).await;
    sandbox.ok("sync").await;
    for (days, number) in [(2, 1), (1, 2)] {
        let grid = sandbox.ok(&format!("pipeline --project lib --id '#{number}'")).await.stdout;
        assert!(grid.contains(&days_ago(days).format("%F").to_string()), "{grid}");
    }
}

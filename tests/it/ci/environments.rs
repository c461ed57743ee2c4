//! What jobs ran with: what has changed, the wrong chip, and the slow pool.

use gfxtriage::internal::world::{Job, Run};

use crate::support::{
    Sandbox,
    fixtures::{days_ago, gtest_log, junit, repo_with, rocminfo, zipped},
    lines,
    site::Site,
};

const SYNC: &str = "sync --repo acme/lib";

fn nightly(days: i64) -> Run {
    Run {
        event: "schedule".into(),
        ..Run::new("nightly", "main", &format!("{days:040}"), days_ago(days))
    }
}

async fn synced(sandbox: &mut Sandbox, runs: Vec<Run>) -> Site {
    let _github = sandbox.github(vec![repo_with(runs)]).await;
    sandbox.ok(SYNC).await;
    Site::start(sandbox, "serve --no-worker").await
}

async fn first_cause(site: &Site) -> String {
    let causes = site.api("/inbox?order=most-failures").await;
    format!("/causes/{}", causes["items"][0]["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_new_driver_shows_although_only_failed_jobs_need_their_logs() {
    let night = |days, driver: &str, firmware: &str, tests: &str| {
        let mut run = nightly(days);
        let job = run.add_job("test", "linux-gfx942");
        job.runner = format!("fresh-{days}");
        job.print(&format!(
            "DRIVER:\n    NAME: amdgpu\n    VERSION: {driver}\nFirmware is {firmware}\n{}",
            rocminfo("gfx942")
        ));
        if tests.contains('!') {
            job.fail();
        }
        run.add_artifact("test-reports", zipped(tests));
        run
    };
    let mut sandbox = Sandbox::new().await;
    let rule = "[[source]]\nrepo = 'acme/lib'\n[[source.rule]]\nenvironment = { firmware = 'Firmware is (\\S+)' }\ncontinue = true";
    sandbox.write("gfxtriage.toml", rule);
    let nights = [
        (4, "6.16.1", "a1", "a"),
        (3, "6.16.1", "a1", "a"),
        (2, "6.18.2", "b2", "a!"),
        (1, "6.18.2", "b2", "a!"),
    ];
    let site = synced(
        &mut sandbox,
        nights.map(|(days, driver, firmware, tests)| night(days, driver, firmware, tests)).into(),
    )
    .await;

    let cause = site.page(&first_cause(&site).await).await;
    assert_eq!(
        cause.texts(".difference"),
        [
            "Also changed The driver went from 6.16.1 to 6.18.2.",
            "Also changed firmware went from a1 to b2."
        ]
    );
    assert!(cause.texts("#machine")[0].contains("It began with a new driver"));
    assert_eq!(sandbox.count("SELECT count(*) FROM environment").await, 2);

    let pipelines = site.api("/pipelines").await;
    let changes = async |place: usize| {
        site.page(&format!("/pipelines/{}", pipelines["items"][place]["id"]))
            .await
            .texts("#changes li")
    };
    assert_eq!(
        changes(1).await[0],
        "The driver went from 6.16.1 to 6.18.2 in 1 job on Linux gfx942."
    );
    assert_eq!(changes(0).await, [""; 0]);
}

#[tokio::test]
async fn imports_bring_their_facts_and_an_absurd_version_is_left_out() {
    let sandbox = Sandbox::new().await;
    for (days, torch, kernel, tests) in [(2, "2.9.0", "6.8.0", "a"), (1, "2.10.0", "-1", "a!")] {
        let properties = format!(
            "<properties><property name='torch' value='{torch}'/><property name='kernel' value='{kernel}'/></properties><testcase"
        );
        sandbox.write("r.xml", junit(tests).replacen("<testcase", &properties, 1));
        let at = days_ago(days).to_rfc3339();
        sandbox
            .ok(&format!(
                "import r.xml --project p --target gfx942 --at {at} --env driver=6.{days}"
            ))
            .await;
    }
    let site = Site::start(&sandbox, "serve").await;
    let onsets = &site.api(&first_cause(&site).await).await["onsets"];
    assert_eq!(
        lines(&onsets[0]["differences"], "name before after"),
        ["driver 6.2 6.1", "torch 2.9.0 2.10.0"]
    );
}

#[tokio::test]
async fn the_wrong_chip_is_flagged_on_its_cause_its_pipeline_its_job_and_its_runner() {
    let night = |days, chip, tests: &str| {
        let mut run = nightly(days);
        run.add_job("test (gfx90a)", "linux-gfx90a").print(&(rocminfo("gfx90a") + &gtest_log("a")));
        let job = run
            .add_job("test (gfx950)", "linux-gfx950")
            .print(&(rocminfo(chip) + &gtest_log(tests)));
        job.runner = "moved".into();
        if tests.contains('!') {
            job.fail();
        }
        run
    };
    let mut sandbox = Sandbox::new().await;
    let site = synced(&mut sandbox, vec![night(2, "gfx950", "a"), night(1, "gfx942", "a!")]).await;

    let flag = "1 job asked for gfx950, but its machine reported gfx942.";
    let cause = site.page(&first_cause(&site).await).await;
    assert!(
        cause.says(flag)
            && cause.says("gfx950 jobs that ran on gfx942")
            && !cause.says("gfx950 only")
    );
    assert!(!site.page("/inbox").await.says("gfx950 only"));
    let pipeline = &site.api("/pipelines").await["items"][0]["id"];
    assert!(site.page(&format!("/pipelines/{pipeline}")).await.says(flag));
    assert!(site.page("/runners").await.texts("tbody tr")[0].contains("1 got the wrong chip"));
    let runner = site.page("/runners/moved").await;
    runner.row(&["failed", "ran on gfx942"]);
    assert!(
        site.page(&runner.links("#jobs a")[0])
            .await
            .says("It asked for gfx950, but its machine reported gfx942.")
    );
    assert_eq!(site.get("/runners/mistyped").await.status, 404);
}

/// It plans so many tests of so many seconds each, and has an hour for them.
fn run_tests(job: &mut Job, planned: i64, seconds: i64) {
    let finished = planned.min(3600 / seconds);
    let mut log = format!("[==========] Running {planned} tests from 1 test suite.\n");
    for test in 0..finished {
        log += &format!("[ RUN      ] S.t{test}\n[       OK ] S.t{test} ({seconds}000 ms)\n");
    }
    if finished < planned {
        log += "##[error]The action 'Test' has timed out after 60 minutes.";
        job.fail().take_minutes(63);
    } else {
        log += &format!("[==========] {planned} tests from 1 test suite ran. (1 ms total)");
        job.take_minutes(planned * seconds / 60);
    }
    job.waited = chrono::TimeDelta::minutes(7);
    job.print(&log);
}

#[tokio::test]
async fn a_timeout_names_the_slower_pool_and_begins_with_it_despite_strays() {
    let night = |days| {
        let mut run = nightly(days);
        let (pool, seconds) =
            if days <= 3 { ("linux-gfx942-shared", 240) } else { ("linux-gfx942", 51) };
        for shard in 1..=4 {
            run_tests(run.add_job(&format!("test gfx942 (shard {shard}/4)"), pool), 20, seconds);
        }
        // It runs out of time too, from an earlier night on, for having more tests.
        run_tests(
            run.add_job("test gfx950 (shard 1/4)", "linux-gfx950"),
            if days <= 5 { 90 } else { 20 },
            51,
        );
        run
    };
    let mut sandbox = Sandbox::new().await;
    let rule =
        "[[source]]\nrepo = 'acme/lib'\n[[source.rule]]\njob = '^test'\ncomponent = 'roller'";
    sandbox.write("gfxtriage.toml", rule);
    let site = synced(&mut sandbox, (1..=8).map(night).collect()).await;

    let path = first_cause(&site).await;
    let onset = &site.api(&path).await["onsets"][0];
    assert_eq!(onset["first_failure"]["commit"], format!("{:040}", 3));
    assert!(onset["strays_since"].is_string() && onset["seen_before"].is_null());
    let cause = site.page(&path).await;
    assert!(
        cause.texts("#machine")[0].contains("The pool linux-gfx942-shared is slower"),
        "{:?}",
        cause.texts("#machine")
    );
    assert!(
        cause.texts("#timeout")[0]
            .contains("63 minutes, usually 17. Everything was slower: 15 tests")
    );
    assert!(cause.texts("#test-times tbody tr")[0].ends_with("240 s 51 s"));

    let pool = site.page("/runners/linux-gfx950").await;
    let stray = site.page(&pool.links("#jobs a")[0]).await;
    assert!(
        stray.says("More tests ran: it had 90, and 20 before.") && stray.says("Waited7 minutes")
    );
    let worst = &site.page("/runners").await.texts("tbody tr")[0];
    assert!(worst.starts_with("linux-gfx942-shared") && worst.contains("3.7×"), "{worst}");
    assert!(
        site.page("/components/roller").await.texts("#pipelines tbody tr")[0]
            .contains("63 minutes")
    );
}

#[tokio::test]
async fn one_timeout_tells_the_limit_that_other_jobs_are_close_to() {
    let night = |days| {
        let mut run = nightly(days);
        run_tests(run.add_job("test gfx942", "linux-gfx942"), 55, 60);
        run_tests(run.add_job("test gfx950", "linux-gfx950"), if days == 5 { 90 } else { 20 }, 60);
        run
    };
    let mut sandbox = Sandbox::new().await;
    sandbox.write(
        "gfxtriage.toml",
        "[[source]]\nrepo = 'acme/lib'\n[[source.rule]]\njob = '^test'\ncomponent = 'roller'",
    );
    let _site = synced(&mut sandbox, (0..=5).map(night).collect()).await;
    let slow = sandbox.json("slow --project lib").await;
    assert_eq!(
        lines(&slow, "kind name target seconds limit_seconds"),
        ["job roller gfx942 3300.0 3780.0"]
    );
    let review =
        sandbox.ok(&format!("review --week {}", days_ago(0).format("%G-W%V"))).await.stdout;
    assert!(review.contains("Jobs close to their time limit (1)"), "{review}");
}

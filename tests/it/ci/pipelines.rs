//! A nightly, with the runs that it dispatched, as one grid.

use gfxtriage::internal::{
    standin::StandIn,
    world::{Repo, Run},
};

use crate::support::{
    Sandbox,
    fixtures::{COMPILE_ERROR, days_ago, failed_step, gtest_log, rocminfo},
    lines,
    site::Site,
};

const LAST_NIGHT: &str = "pipeline --project rocm --repo ROCm/rockrel";

/// What a family's jobs do in one night.
#[derive(Clone, Copy)]
enum Family<'a> {
    DoesNotBuild,
    /// On this chip, with these tests of rocblas.
    Tests(&'a str, &'a str),
}

fn nightly(days: i64, families: &[(&str, Family<'_>)]) -> Vec<Run> {
    let release = Run::new("multi_arch_release", "main", "own", days_ago(days));
    let mut runs = vec![Run { event: "schedule".into(), ..release }];
    let start = format!(
        "Syncing repository: ROCm/TheRock\n[command]/usr/bin/git log -1 --format=%H\n{days:040}\n\
         ##[group]Run tests\n  ARTIFACT_RUN_ID: {}\n##[endgroup]\n",
        runs[0].id
    );
    for (name, family) in families {
        let build =
            runs[0].add_job(&format!("Linux::release / Stage - Math Libs ({name})"), "linux");
        let Family::Tests(chip, tests) = *family else {
            build.fail_at("Build stage").print(&failed_step(COMPILE_ERROR));
            continue;
        };
        let label = format!("linux-{name}-gpu");
        let mut run = Run {
            event: "workflow_dispatch".into(),
            title: Some(format!("Test Artifacts ({name}, nightly, full, release, {label})")),
            ..Run::new(
                "test_artifacts",
                "main",
                "own",
                days_ago(days) + chrono::TimeDelta::hours(1),
            )
        };
        for (component, tests) in [("rocblas", tests), ("rocfft", "fft")] {
            let job = run.add_job(&format!("test / Test {component} (shard 1/1) ({name})"), &label);
            job.print(&format!("{start}{}{}", rocminfo(chip), gtest_log(tests)));
            if tests.contains('!') {
                job.fail();
            }
        }
        runs.push(run);
    }
    runs
}

async fn synced(nights: Vec<Vec<Run>>) -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new().await;
    let names = ["ROCm/rockrel", "ROCm/TheRock", "ROCm/rocm-libraries", "ROCm/rocm-systems"];
    let mut repos = names.map(|name| Repo::new(name, ""));
    repos[0].runs = nights.concat();
    let github = sandbox.github(repos.into()).await;
    sandbox.ok("sync --preset therock").await;
    (sandbox, github)
}

#[tokio::test]
async fn a_nightly_is_one_grid_in_which_a_broken_build_blocks_its_family() {
    let (sandbox, _github) = synced(vec![
        nightly(
            2,
            &[("gfx942", Family::Tests("gfx942", "a")), ("gfx120X", Family::Tests("gfx1201", "a"))],
        ),
        nightly(1, &[("gfx942", Family::Tests("gfx942", "a!")), ("gfx120X", Family::DoesNotBuild)]),
    ])
    .await;

    let night = sandbox.json(LAST_NIGHT).await;
    assert_eq!(
        lines(&night["cells"], "component target state is_new history"),
        [
            "rocblas gfx942 failed true [passed]",
            "rocblas gfx120X blocked false [passed]",
            "rocfft gfx942 passed false [passed]",
            "rocfft gfx120X blocked false [passed]",
        ]
    );
    assert_eq!((&night["jobs"]["failed"], &night["jobs"]["passed"]), (&2.into(), &2.into()));
    let failures = sandbox.json("failures --project rocm").await;
    assert_eq!(
        lines(&failures, "repository first_failure.commit"),
        [format!("ROCm/TheRock {:040}", 1)]
    );
    let before = sandbox.json(&format!("pipeline --project rocm --id {}", night["earlier"])).await;
    assert_eq!(before["summary"], "6 jobs ran and passed.");
    let markdown = sandbox.ok(&format!("{LAST_NIGHT} --format md")).await.stdout;
    assert!(markdown.contains("| `rocblas` | **failed, new** | blocked |"), "{markdown}");

    let site = Site::start(&sandbox, "serve --no-worker").await;
    assert_eq!(site.api("/pipelines").await["items"].as_array().unwrap().len(), 2);
    assert!(site.page("/inbox").await.texts("tbody tr")[0].contains("blocks 2 test suites"));
    let newest = &site.page("/components/rocfft").await.texts("#pipelines tbody tr")[0];
    assert!(newest.contains("passed") && newest.ends_with("blocked"), "{newest}");
    assert_eq!(site.get("/components/rocftt").await.status, 404);
    let overview = site.page("/").await;
    let counts = overview.texts(".jobs a:last-child");
    assert_eq!(counts, ["1 of 3 jobs failed", "1 of 1 job failed"]);
    let listed = site.page(&overview.links(".jobs a:last-child")[0]).await;
    assert_eq!(listed.texts("#jobs tbody tr").len(), 1);
    assert_eq!(listed.texts(".tiles a"), ["1 failed job", "2 passed"]);

    let cause = sandbox.json("jobs --project rocm").await[0]["cause"].clone();
    site.submit(&format!("/causes/{}", cause.as_str().unwrap()), &[("ticket", "ROCM-12345")]).await;
    assert!(
        site.page(&format!("/pipelines/{}", night["id"]))
            .await
            .row(&["Math Libs"])
            .contains("ROCM-12345")
    );
    assert!(sandbox.ok("review --project rocm").await.stdout.contains("ROCM-12345"));
}

#[tokio::test]
async fn a_blocked_target_says_so_on_its_page_and_in_the_review() {
    let on = |days, family| nightly(days, &[("gfx120X", family)]);
    let nights = vec![on(8, Family::Tests("gfx1201", "a")), on(1, Family::DoesNotBuild)];
    let (sandbox, _github) = synced(nights).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;

    let notice = &site.page("/targets/gfx120X").await.texts("#blocked")[0];
    assert!(notice.contains("did not test gfx120X on Linux, because the build"), "{notice}");

    let night = sandbox.json(LAST_NIGHT).await;
    let began: chrono::DateTime<chrono::Utc> =
        night["created_at"].as_str().unwrap().parse().unwrap();
    let review = site.api(&format!("/reviews/{}", began.format("%G-W%V"))).await;
    let summary = review["summary"].to_string();
    assert!(summary.contains("1 new job failure in 1 cause."), "{summary}");
    assert!(summary.contains("The last nightly did not test gfx120X on Linux."), "{summary}");
    assert!(!summary.contains("No coverage was lost"), "{summary}");
    assert_eq!(lines(&review["targets"], "target is_blocked"), ["gfx1201 true"]);

    let grid = site.page(&format!("/pipelines/{}", night["id"])).await;
    assert_eq!(grid.texts("[data-os] summary"), ["2 components ran on no target"]);
}

#[tokio::test]
async fn search_finds_a_pipeline_by_its_address_and_a_component_by_its_name() {
    let (sandbox, _github) =
        synced(vec![nightly(1, &[("gfx942", Family::Tests("gfx942", "a"))])]).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let night = sandbox.json(LAST_NIGHT).await;

    let address = format!(
        "https://github.com/ROCm/rockrel/actions/runs/{}",
        night["provider_id"].as_str().unwrap()
    );
    let found = site.page(&format!("/search?q={address}")).await;
    assert_eq!(found.links("#pages a"), [format!("/pipelines/{}", night["id"])]);
    assert_eq!(site.page("/search?q=rocfft").await.links("#pages a"), ["/components/rocfft"]);
}

#[tokio::test]
async fn a_cause_that_comes_and_goes_says_since_when() {
    let on = |days, tests| nightly(days, &[("gfx942", Family::Tests("gfx942", tests))]);
    let (sandbox, _github) = synced(vec![on(4, "a"), on(3, "a!"), on(2, "a"), on(1, "a!")]).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;

    let cause = &site.api("/inbox").await["items"][0]["id"];
    let page = site.page(&format!("/causes/{}", cause.as_str().unwrap())).await;
    let first = &page.texts(".onset li")[0];
    assert!(first.starts_with("Seen before It has come and gone since"), "{first}");
}

#[tokio::test]
async fn a_pool_of_two_chips_is_one_column_and_recovers_on_either() {
    let on = |days, chip, tests| nightly(days, &[("gfx110X", Family::Tests(chip, tests))]);
    let mut nights = vec![on(9, "gfx1100", "a"), on(8, "gfx1100", "a"), on(7, "gfx1100", "a")];
    nights.extend([on(6, "gfx1100", "a"), on(5, "gfx1100", "a!"), on(0, "gfx1101", "a")]);
    let (sandbox, _github) = synced(nights).await;

    assert_eq!(sandbox.json("failures --project rocm").await, serde_json::json!([]));
    let overview = Site::start(&sandbox, "serve --no-worker").await.page("/").await;
    assert_eq!(overview.texts(".matrix th[scope=col] a"), ["gfx110X"]);
    assert_eq!(overview.texts(".counts"), ["no failures"]);
}

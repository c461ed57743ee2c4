//! A pull request is clear only if all that should have run did, and each failure is excused.

use gfxtriage::internal::world::{Pull, Repo, Run};
use serde_json::Value;

use crate::{
    ci::sync::SYNC,
    support::{
        Sandbox,
        fixtures::{COMPILE_ERROR, days_ago, failed_step, gtest_log, repo_with},
        lines,
        site::Site,
    },
};

/// Builds, and if that works tests, on both systems. Only Linux has the faults.
fn add_jobs(run: &mut Run, build_error: Option<&str>, test_error: Option<&str>) {
    run.add_job("build windows", "windows");
    run.add_job("test windows", "windows-gfx1151").print(&gtest_log("a"));
    let build = run.add_job("build linux", "ubuntu");
    if let Some(error) = build_error {
        build.fail_at("Compile").print(&failed_step(error));
        return;
    }
    let test = run.add_job("test linux", "linux-mi300");
    match test_error {
        Some(error) => test.fail().print(&format!("{error}\n##[error]Process completed with exit code 4.")),
        None => test.print(&gtest_log("a")),
    };
}

fn add_pull(repo: &mut Repo, number: i32) -> &mut Run {
    let (head_branch, head_sha) = (format!("change-{number}"), format!("{number:040}"));
    let run = Run::new("ci", &head_branch, &head_sha, days_ago(1));
    let base = "main".into();
    repo.pulls.push(Pull { number, base, head_branch, head_sha, updated_at: days_ago(1), ..Pull::default() });
    repo.runs.push_mut(Run { event: "pull_request".into(), ..run })
}

fn summary(report: &Value) -> (bool, &str) {
    (report["clear"].as_bool().unwrap(), report["summary"].as_str().unwrap())
}

#[tokio::test]
async fn job_failures_get_verdicts_and_what_they_block_costs_the_all_clear() {
    let mut base = Run::new("ci", "main", "base", days_ago(2));
    add_jobs(&mut base, None, None);
    let mut repo = repo_with(vec![base]);
    add_jobs(add_pull(&mut repo, 1), Some(COMPILE_ERROR), None);
    add_jobs(add_pull(&mut repo, 2), None, Some("conftest.py:3\nE   SyntaxError: invalid syntax"));
    add_jobs(add_pull(&mut repo, 3), None, Some("OSError: No space left on device"));
    add_jobs(add_pull(&mut repo, 4), None, None);
    let cancelled = add_pull(&mut repo, 5);
    add_jobs(cancelled, None, None);
    cancelled.add_job("test linux more", "linux-mi350").conclusion = "cancelled".into();
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo]).await;
    sandbox.ok(SYNC).await;
    let report = async |number| sandbox.json(&format!("pr acme/lib#{number}")).await;

    let broken = report(1).await;
    let first_line = "The build failed on Linux, so gfx942 on Linux went untested. Look at 1 new failure.";
    assert_eq!(summary(&broken), (false, first_line));
    assert_eq!(lines(&broken["jobs"], "job kind verdict"), ["build linux build new"]);
    assert_eq!(lines(&broken["untested"], "os target"), ["linux gfx942"]);
    assert_eq!(lines(&report(2).await["jobs"], "verdict"), ["new"]);
    assert_eq!(lines(&report(3).await["jobs"], "verdict"), ["infrastructure"]);
    assert_eq!(summary(&report(4).await), (true, "No test failed."));
    assert!(summary(&report(5).await).1.starts_with("Jobs were cancelled, so gfx950 on Linux went"));

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let list = site.page("/pulls").await;
    for (number, verdict) in [(1, "new failures"), (3, "run it again"), (4, "clear"), (5, "not all tested")] {
        assert!(list.row(&[&format!("acme/lib#{number}")]).contains(verdict), "{number}");
    }

    // The next push mends the build.
    let mut mended = Run { event: "pull_request".into(), ..Run::new("ci", "change-1", "mended", days_ago(0)) };
    add_jobs(&mut mended, None, None);
    {
        let repo = &mut github.world().repos[0];
        repo.runs.push(mended);
        repo.pulls[0].head_sha = "mended".into();
        repo.pulls[0].updated_at = days_ago(0);
    }
    sandbox.ok(SYNC).await;
    assert_eq!(summary(&report(1).await), (true, "No test failed."));
    assert!(site.page("/pulls").await.row(&["acme/lib#1"]).contains("clear"));
}

#[tokio::test]
async fn a_green_release_branch_hides_no_red_one() {
    let mut repo = repo_with(Vec::new());
    let run = add_pull(&mut repo, 1);
    run.add_job("test release/2.12", "linux-mi300").fail().print(&gtest_log("a!"));
    run.add_job("test release/2.13", "linux-mi300").print(&gtest_log("a"));
    let mut sandbox = Sandbox::new().await;
    let _github = sandbox.github(vec![repo]).await;
    let rule = "[[source.rule]]\njob = '(?<release>release/.*)'\nbranch = '{release}'";
    sandbox.write("gfxtriage.toml", format!("[[source]]\nrepo = 'acme/lib'\n{rule}"));
    sandbox.ok("sync").await;

    let report = sandbox.json("pr acme/lib#1").await;
    assert_eq!(lines(&report["runs"], "branch counts.failed"), ["release/2.12 1", "release/2.13 0"]);
    assert_eq!(lines(&report["failures"], "test"), ["S::a"]);
}

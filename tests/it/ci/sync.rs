//! `sync` against the stand-in GitHub, when all goes well.

use chrono::TimeDelta;
use gfxtriage::internal::{
    standin::StandIn,
    world::{Pull, Run},
};

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit, repo_with, run_with, zipped},
    lines,
    site::Site,
    wait_until,
};

pub const SYNC: &str = "sync --repo acme/lib";

pub fn requests_with(github: &StandIn, part: &str) -> usize {
    github.world().requests.iter().filter(|seen| seen.uri.contains(part)).count()
}

pub fn downloads(github: &StandIn) -> usize {
    requests_with(github, "/blobs/")
}

pub async fn runs(sandbox: &Sandbox) -> Vec<String> {
    lines(
        &sandbox.json("runs list").await,
        "target counts.passed counts.failed counts.flaky complete",
    )
}

#[tokio::test]
async fn a_bare_repository_needs_no_settings_and_a_second_sync_only_asks_whether_anything_changed()
{
    let mut sandbox = Sandbox::new().await;
    let mut latest = run_with(1, "a b!");
    latest.message = "Break b (#5)".into();
    latest.add_job("check (navi31)", "self-hosted");
    latest.add_artifact("junit-navi31", junit("a b"));
    latest.add_artifact("wheels", "not for us");
    let github = sandbox
        .github(vec![repo_with(vec![run_with(2, "a b"), latest, run_with(20, "too old")])])
        .await;
    sandbox.ok(SYNC).await;

    let failures = sandbox.json("failures --project lib").await;
    assert_eq!(
        lines(&failures, "test target branch state pull.number"),
        ["tests/t.py::T::b gfx942 main new 5"]
    );
    assert!(failures[0]["job_url"].as_str().unwrap().contains("/job/"));
    assert_eq!(runs(&sandbox).await.len(), 3);
    assert_eq!(downloads(&github), 3);
    assert!(
        github
            .world()
            .requests
            .iter()
            .all(|seen| seen.had_token != seen.uri.starts_with("/blobs/"))
    );

    github.world().requests.clear();
    sandbox.ok(SYNC).await;
    let statuses: Vec<u16> = github.world().requests.iter().map(|seen| seen.status).collect();
    assert!(!statuses.is_empty() && statuses.iter().all(|&status| status == 304), "{statuses:?}");

    sandbox.ok(&format!("{SYNC} --since {}", days_ago(25).date_naive())).await;
    assert_eq!((runs(&sandbox).await.len(), downloads(&github)), (4, 1));
}

#[tokio::test]
async fn every_list_is_paged_and_a_window_over_the_cap_is_split() {
    let mut sandbox = Sandbox::new().await;
    let mut wide = Run::new("ci", "main", "wide", days_ago(2));
    for shard in 1..=105 {
        wide.add_job(&format!("test (shard {shard}/105)"), "gfx950");
        wide.add_artifact(&format!("reports-{shard}-105"), junit(&format!("t{shard}")));
    }
    // The oldest of more than 1,000 runs is the one that a capped list leaves out.
    let noise = (1..=1010)
        .map(|second| Run::new("lint", "feature", "sha", days_ago(2) + TimeDelta::seconds(second)));
    let mut repo = repo_with([wide].into_iter().chain(noise).collect());
    repo.pulls = (1..=120)
        .map(|number| Pull { number, updated_at: days_ago(1), ..Pull::default() })
        .collect();
    let _github = sandbox.github(vec![repo]).await;

    assert_eq!(lines(&sandbox.json(SYNC).await["sources"], "runs pulls"), ["1 120"]);
    assert_eq!(runs(&sandbox).await, ["gfx950 105 0 0 true"]);
}

#[tokio::test]
async fn a_rerun_of_an_old_run_is_picked_up_and_its_copied_jobs_count_once() {
    let mut sandbox = Sandbox::new().await;
    let mut run = Run::new("ci", "main", "sha", days_ago(20));
    for (shard, tests) in [(1, Some("a b")), (2, Some("c! d!")), (3, None)] {
        run.add_job(&format!("test (shard {shard}/3)"), "mi300").conclusion =
            if shard == 1 { "success" } else { "failure" }.into();
        if let Some(tests) = tests {
            run.add_artifact(&format!("reports-{shard}-3"), zipped(tests));
        }
    }
    let github = sandbox.github(vec![repo_with(vec![run])]).await;
    sandbox.ok(&format!("{SYNC} --since {}", days_ago(21).date_naive())).await;
    assert_eq!(runs(&sandbox).await, ["gfx942 2 2 0 false"]);

    {
        let run = &mut github.world().repos[0].runs[0];
        run.rerun_failed_jobs(days_ago(0));
        for (shard, tests) in [(2, "c d!"), (3, "e")] {
            run.add_job(&format!("test (shard {shard}/3)"), "mi300");
            run.add_artifact(&format!("reports-{shard}-3"), zipped(tests));
        }
    }
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await, ["gfx942 3 1 1 true"]);
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "test"), ["tests/t.py::T::d"]);
    assert_eq!(downloads(&github), 4);
    let page = Site::start(&sandbox, "serve").await.page("/runs/1").await;
    page.row(&["shard 1/3"]);
}

#[tokio::test]
async fn a_pull_request_s_results_stay_out_of_its_branch() {
    let mut sandbox = Sandbox::new().await;
    // A fork's branch can be called main too.
    let from_fork = Run { event: "pull_request".into(), from_fork: true, ..run_with(1, "a!") };
    let pull = Pull {
        number: 9,
        base: "main".into(),
        head_sha: from_fork.sha.clone(),
        updated_at: days_ago(1),
        ..Pull::default()
    };
    let mut repo = repo_with(vec![run_with(2, "a"), from_fork]);
    repo.pulls.push(pull);
    let _github = sandbox.github(vec![repo]).await;
    sandbox.ok(SYNC).await;
    assert_eq!(
        lines(&sandbox.json("runs list").await, "branch pull_number counts.failed"),
        ["main 9 1", "main null 0"]
    );
    assert_eq!(sandbox.json("failures --project lib").await, serde_json::json!([]));
}

#[tokio::test]
async fn runs_are_ordered_by_their_commits() {
    let mut sandbox = Sandbox::new().await;
    let late_run_of_old_commit = Run { committed_at: days_ago(5), ..run_with(1, "a!") };
    let _github =
        sandbox.github(vec![repo_with(vec![run_with(3, "a"), late_run_of_old_commit])]).await;
    sandbox.ok(SYNC).await;
    assert_eq!(
        sandbox.json("diff --project lib --target gfx942").await["fixed"],
        serde_json::json!(["tests/t.py::T::a"])
    );
}

#[tokio::test]
async fn a_renamed_repository_keeps_its_history() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a")])]).await;
    sandbox.ok(SYNC).await;
    {
        let repo = &mut github.world().repos[0];
        repo.former_name = Some(std::mem::replace(&mut repo.name, "acme/renamed".into()));
        repo.runs.push(run_with(1, "a!"));
    }
    sandbox.ok(SYNC).await;
    assert_eq!(
        lines(&sandbox.json("failures --project lib").await, "repository state"),
        ["acme/renamed new"]
    );
}

#[tokio::test]
async fn serve_keeps_polling_and_takes_a_run_once_it_has_finished() {
    let mut sandbox = Sandbox::new().await;
    let github =
        sandbox.github(vec![repo_with(vec![Run { finished: false, ..run_with(0, "a!") }])]).await;
    sandbox.write(
        "gfxtriage.toml",
        "[github]\npoll_seconds = 1\n[[source]]\nrepo = 'acme/lib'\nproject = 'maths'",
    );
    let site = Site::start(&sandbox, "serve").await;
    wait_until("the first poll is over", async || site.page("/status").await.says("just now"))
        .await;
    assert_eq!(downloads(&github), 0);
    github.world().repos[0].runs[0].finished = true;
    wait_until("the run shows", async || site.page("/").await.says("1 still failing")).await;
    assert!(site.page("/").await.says("maths"));
}

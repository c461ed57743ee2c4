//! The order of the worker's tasks, and what becomes of those that fail or kill it.

use std::time::Duration;

use gfxtriage::internal::{
    standin::{Fault, StandIn},
    world::{Check, Pull, Repo},
};

use super::{
    sync::{SYNC, requests_with, runs},
    sync_faults::fault,
};
use crate::support::{
    Sandbox,
    fixtures::{days_ago, repo_with, run_with, todays_run},
    site::Site,
    wait_until,
};

const SERVE: &str = "serve --repo acme/lib";
const POLL_EACH_SECOND: &str = "[github]\npoll_seconds = 1";

/// Where among all requests the first with this in its address stands.
fn place_of(github: &StandIn, part: &str) -> usize {
    github.world().requests.iter().position(|seen| seen.uri.contains(part)).unwrap()
}

async fn wait_for_polls(github: &StandIn, polls: usize) {
    let before = requests_with(github, "/pulls?");
    wait_until("it has polled", async || requests_with(github, "/pulls?") >= before + polls).await;
}

fn open_pull(number: i32) -> Pull {
    let head_sha = format!("head{number}");
    Pull { number, base: "main".into(), head_sha, updated_at: days_ago(0), ..Pull::default() }
}

#[tokio::test]
async fn new_results_come_first_and_yet_no_source_or_kind_of_task_waits_for_all_of_them() {
    let mut sandbox = Sandbox::new().await;
    let mut busy = Vec::from_iter((0..40).map(|minutes| todays_run(minutes, "a")));
    busy.extend((2..12).map(|days| run_with(days, "a")));
    let quiet = Repo { runs: vec![run_with(13, "a")], ..Repo::new("acme/quiet", "") };
    let [last_new, first_old, last_old, of_quiet] =
        [&busy[39], &busy[40], &busy[49], &quiet.runs[0]]
            .map(|run| format!("/runs/{}/jobs", run.id));
    let github = sandbox.github(vec![repo_with(busy), quiet]).await;
    sandbox.ok("sync --repo acme/lib --repo acme/quiet").await;

    let last_new = place_of(&github, &last_new);
    assert!(place_of(&github, &first_old) < last_new && place_of(&github, &of_quiet) < last_new);
    assert!(place_of(&github, &last_old) > place_of(&github, &first_old));
    let blobs_before = |end: usize| {
        github.world().requests[..end].iter().filter(|seen| seen.uri.contains("/blobs/")).count()
    };
    assert!(blobs_before(place_of(&github, &last_old)) > 25, "most turns go to new results");
}

#[tokio::test]
async fn checks_are_asked_for_less_often_with_age_and_no_more_once_they_have_ended() {
    let mut sandbox = Sandbox::new().await;
    let check = |sha, conclusion| Check::new(sha, "Jenkins", conclusion, "", days_ago(0));
    let repo = Repo {
        pulls: (1..=3).map(open_pull).collect(),
        checks: vec![check("head1", "success"), check("head2", ""), check("head3", "success")],
        statuses: vec![check("head3", "pending")],
        ..repo_with(vec![run_with(2, "a")])
    };
    let github = sandbox.github(vec![repo]).await;
    let looks =
        || [1, 2, 3].map(|number| requests_with(&github, &format!("head{number}/check-runs")));
    sandbox.write("gfxtriage.toml", POLL_EACH_SECOND);
    let site = Site::start(&sandbox, SERVE).await;
    wait_until("all is read", async || runs(&sandbox).await.len() == 1 && !looks().contains(&0))
        .await;
    wait_for_polls(&github, 3).await;
    assert_eq!(looks(), [1, 1, 1]);

    sandbox.sql("UPDATE pipeline SET recheck_at = recheck_at - interval '1 hour'").await;
    wait_until("running checks are due", async || looks()[1..] == [2, 2]).await;
    site.stop().await;
    sandbox.ok(SYNC).await;
    assert_eq!(looks()[0], 1);

    // A comment that starts the checks anew changes the pull request.
    github.world().repos[0].pulls[0].updated_at = chrono::Utc::now();
    sandbox.ok(SYNC).await;
    assert_eq!(looks()[0], 2);
}

#[tokio::test]
async fn a_list_of_jobs_that_is_too_much_for_github_is_asked_for_in_smaller_pages() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run_with(1, "a");
    for number in 0..70 {
        run.add_job(&format!("lint {number}"), "ubuntu");
    }
    let github = sandbox.github(vec![repo_with(vec![run])]).await;
    github.world().most_jobs_per_page = Some(30);
    assert_eq!(sandbox.ok(SYNC).await.stderr, "");
    assert_eq!(sandbox.count("SELECT count(*) FROM job").await, 71);
    assert_eq!(requests_with(&github, "/jobs?"), 1 + 3);
}

#[tokio::test]
async fn polls_let_a_task_rest() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    github.world().faults.push(fault("/jobs?", 1, 422));
    sandbox.write("gfxtriage.toml", POLL_EACH_SECOND);
    let _site = Site::start(&sandbox, SERVE).await;
    wait_until("the task has failed", async || github.world().faults[0].times == 0).await;
    wait_for_polls(&github, 3).await;
    assert_eq!(requests_with(&github, "/jobs?"), 1);

    sandbox.sql("UPDATE task SET given_up_at = given_up_at - interval '15 minutes'").await;
    wait_until("its rest is over", async || runs(&sandbox).await.len() == 1).await;
}

/// Starts the command, and returns once its download of this artifact has begun and hangs.
async fn stuck_at(sandbox: &Sandbox, github: &StandIn, artifact: i64) -> Site {
    let delay = Duration::from_secs(3600);
    github.world().faults =
        vec![Fault { on: format!("/blobs/{artifact}"), times: 1, delay, ..Fault::default() }];
    let site = Site::start(sandbox, SERVE).await;
    wait_until("the download hangs", async || github.world().faults[0].times == 0).await;
    site
}

#[tokio::test]
async fn a_task_that_dies_with_its_process_five_times_is_set_aside_and_takes_no_other_with_it() {
    let mut sandbox = Sandbox::new().await;
    let all = Vec::from_iter((1..=6).map(|days| run_with(days, "a")));
    let deadly = all[0].artifacts[0].id;
    let github = sandbox.github(vec![repo_with(all)]).await;
    // A stop that was asked for is no death.
    stuck_at(&sandbox, &github, deadly).await.stop().await;
    for _ in 0..5 {
        stuck_at(&sandbox, &github, deadly).await.process.kill().await.unwrap();
    }
    for _ in 0..2 {
        sandbox.ok(SYNC).await;
        assert_eq!(runs(&sandbox).await.len(), 5);
    }
    let status = Site::start(&sandbox, "serve --no-worker").await.page("/status").await;
    status.row(&["job test of run", "set aside", "sync --retry-set-aside"]);

    sandbox.ok(&format!("{SYNC} --retry-set-aside")).await;
    assert_eq!(runs(&sandbox).await.len(), 6);
}

#[tokio::test]
async fn a_nightly_is_read_when_it_ends_and_not_at_the_next_poll() {
    let mut sandbox = Sandbox::new().await;
    let mut nightly = todays_run(0, "a");
    (nightly.event, nightly.finished) = ("schedule".into(), false);
    let state = format!("/actions/runs/{}", nightly.id);
    let github = sandbox.github(vec![repo_with(vec![nightly])]).await;
    sandbox.ok(SYNC).await;
    sandbox.write("gfxtriage.toml", "[github]\npoll_seconds = 100000");
    // The list of runs goes on showing it as running.
    github.world().faults = vec![Fault {
        status: Some(304),
        times: usize::MAX,
        on: "/actions/runs?".into(),
        ..Fault::default()
    }];
    github.world().repos[0].runs[0].finished = true;
    let _site = Site::start(&sandbox, SERVE).await;
    wait_until("the nightly shows", async || runs(&sandbox).await.len() == 1).await;
    assert!(github.world().requests.iter().any(|seen| seen.uri.ends_with(&state)));
}

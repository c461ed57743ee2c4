//! Sharing GitHub's quota with its owner, and between the backfill and new results.

use std::time::Duration;

use gfxtriage::internal::standin::{Fault, Quota};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{
    sync::{SYNC, runs},
    sync_faults::fault,
};
use crate::support::{
    Sandbox,
    fixtures::{repo_with, run_with, todays_run},
    site::Site,
    wait_until,
};

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_backfill_tells_its_progress_and_leaves_room_for_new_results_which_leave_the_reserve() {
    let mut sandbox = Sandbox::new().await;
    let old = (0..60).map(|number| todays_run(2000 + number, "a"));
    let github = sandbox.github(vec![repo_with(old.collect())]).await;
    github.world().quota = Quota::new(200, HOUR);
    let mut sync = sandbox.command(SYNC).spawn().unwrap();
    let line = BufReader::new(sync.stderr.take().unwrap()).lines().next_line().await.unwrap();
    let line = line.unwrap();
    assert!(line.contains(" of 60 older runs and pull requests have been read"), "{line}");

    sandbox.write("gfxtriage.toml", "[github]\npoll_seconds = 1");
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let notice = async || site.page("/status").await.texts("#backfill").concat();
    wait_until("the backfill waits", async || {
        let notice = notice().await;
        notice.contains("waits for the quota") && notice.contains("The end is expected")
    })
    .await;
    sync.kill().await.unwrap();
    let backfill = site.api("/status").await["backfill"].clone();
    assert_eq!(backfill["done"].as_i64().unwrap() + backfill["waiting"].as_i64().unwrap(), 60);
    assert!((80..=93).contains(&github.world().quota.lowest));

    let _worker = Site::start(&sandbox, "serve --repo acme/lib").await;
    let read = runs(&sandbox).await.len();
    github.world().repos[0].runs.extend((0..40).map(|minutes| todays_run(minutes, "a")));
    wait_until("all waits", async || site.page("/status").await.says("only the reserve")).await;
    assert!(runs(&sandbox).await.len() > read + 5);
    assert_eq!(github.world().quota.lowest, 40);
    sandbox.ok("doctor --repo acme/lib").await;
}

#[tokio::test]
async fn a_setting_says_how_far_back_to_look() {
    let mut sandbox = Sandbox::new().await;
    let all = vec![run_with(1, "a"), run_with(5, "a"), run_with(25, "a")];
    let _github = sandbox.github(vec![repo_with(all)]).await;
    sandbox.write("gfxtriage.toml", "[github]\nlookback_days = 3");
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 1);

    sandbox.set("GFXTRIAGE_LOOKBACK_DAYS", "a month");
    sandbox.fails(SYNC, &["GFXTRIAGE_LOOKBACK_DAYS", "number"]).await;
    sandbox.set("GFXTRIAGE_LOOKBACK_DAYS", 30);
    let _site = Site::start(&sandbox, "serve --repo acme/lib").await;
    wait_until("the month is read", async || runs(&sandbox).await.len() == 3).await;
}

#[tokio::test]
async fn a_refusal_comes_with_github_s_own_reason() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(Vec::new())]).await;
    let body = r#"{"message": "Resource protected by organization SAML enforcement."}"#.to_owned();
    github.world().faults.push(Fault { body, ..fault("/repos/acme/lib", usize::MAX, 403) });
    let stderr = sandbox.run(SYNC).await.stderr;
    assert!(stderr.contains("SAML enforcement") && !stderr.contains("read access"), "{stderr}");
}

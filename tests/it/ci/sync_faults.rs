//! `sync` when GitHub, an artifact or the process itself goes wrong.

use std::time::Duration;

use gfxtriage::internal::{standin::Fault, world::Pull};

use crate::{
    ci::sync::{SYNC, downloads, runs},
    support::{
        Sandbox,
        fixtures::{repo_with, run_with, zipped},
        site::Site,
        wait_until,
    },
};

pub fn fault(on: &str, times: usize, status: u16) -> Fault {
    Fault { on: on.into(), times, status: Some(status), ..Fault::default() }
}

#[tokio::test]
async fn bad_artifacts_are_recorded_and_stop_nothing() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run_with(1, "a");
    run.add_artifact("reports-torn", zipped("b")[..50].to_vec());
    run.add_artifact("reports-old", zipped("c")).expired = true;
    run.add_artifact("reports-prose", "no results here");
    run.add_artifact("notes", "nor here, and none were promised");
    let deleted = run.add_artifact("reports-deleted", zipped("d")).id;
    let github = sandbox.github(vec![repo_with(vec![run])]).await;
    github.world().faults.push(fault(&format!("/artifacts/{deleted}/"), 1, 404));

    assert_eq!(sandbox.ok(SYNC).await.stderr.matches("could not read").count(), 4);
    assert_eq!(runs(&sandbox).await.len(), 1);
    let status = Site::start(&sandbox, "serve").await.page("/status").await;
    for (name, why) in
        [("torn", "damaged"), ("old", "expired"), ("prose", "no test report"), ("deleted", "404")]
    {
        status.row(&[&format!("reports-{name}"), why]);
    }
    let before = downloads(&github);
    assert_eq!(sandbox.ok(SYNC).await.stderr, "");
    assert_eq!(downloads(&github), before);
}

#[tokio::test]
async fn a_pull_request_that_is_opened_during_a_poll_gets_its_run() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    let late =
        Fault { delay: Duration::from_secs(2), status: None, ..fault("/actions/runs?", 1, 0) };
    github.world().faults.push(late);
    let open_pull = async {
        wait_until("runs are asked for", async || github.world().faults[0].times == 0).await;
        let mut run = run_with(0, "a!");
        (run.event, run.branch) = ("pull_request".into(), "change".into());
        let repo = &mut github.world().repos[0];
        repo.pulls.push(Pull {
            number: 7,
            base: "main".into(),
            head_branch: run.branch.clone(),
            head_sha: run.sha.clone(),
            updated_at: chrono::Utc::now(),
            ..Pull::default()
        });
        repo.runs.push(run);
        repo.name.clone()
    };
    let (_, name) = tokio::join!(sandbox.ok(SYNC), open_pull);
    sandbox.ok(SYNC).await;
    let report = sandbox.json(&format!("pr {name}#7")).await;
    assert_eq!(report["failures"][0]["verdict"], "new");
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    let busy = Fault {
        body: "<?xml version=\"1.0\"?><Error><Code>ServerBusy</Code></Error>".into(),
        ..fault("/blobs/", 1, 200)
    };
    github.world().faults = vec![
        fault("/actions/runs?", 1, 502),
        fault("/jobs", 1, 200),
        busy,
        fault("/blobs/", 1, 403),
    ];
    assert_eq!(sandbox.ok(SYNC).await.stderr, "");
    assert_eq!(runs(&sandbox).await, ["gfx942 1 0 0 true"]);
}

#[tokio::test]
async fn a_download_that_keeps_failing_is_tried_again_by_the_next_sync() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    github.world().faults.push(fault("/blobs/", 5, 503));
    let stderr = sandbox.ok(SYNC).await.stderr;
    assert!(stderr.contains("storage answered 503") && !stderr.contains("signature"), "{stderr}");
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 1);
}

#[tokio::test]
async fn nothing_is_asked_while_a_rate_limit_lasts() {
    for is_secondary in [true, false] {
        let mut sandbox = Sandbox::new().await;
        let github =
            sandbox.github(vec![repo_with(vec![run_with(1, "a"), run_with(2, "a")])]).await;
        let reset = chrono::Utc::now().timestamp() + 4;
        let headers = match is_secondary {
            true => vec![("retry-after", "2".to_owned())],
            false => vec![
                ("x-ratelimit-remaining", "0".to_owned()),
                ("x-ratelimit-reset", reset.to_string()),
            ],
        };
        github.world().faults.push(Fault { headers, ..fault("/artifacts", 1, 403) });
        sandbox.ok(SYNC).await;

        assert_eq!(runs(&sandbox).await.len(), 2);
        let requests = github.world().requests.clone();
        let refused = requests.iter().position(|seen| seen.status == 403).unwrap();
        let allowed_from = match is_secondary {
            true => requests[refused].at + Duration::from_secs(2),
            false => std::time::UNIX_EPOCH + Duration::from_secs(reset.cast_unsigned()),
        };
        assert!(requests[refused + 1].at >= allowed_from);
    }
}

#[tokio::test]
async fn a_killed_sync_is_taken_up_at_once_by_the_next() {
    let mut sandbox = Sandbox::new().await;
    let github =
        sandbox.github(vec![repo_with((1..=6).map(|day| run_with(day, "a b!")).collect())]).await;
    let stuck = github.world().repos[0].runs[2].artifacts[0].id;
    github.world().faults.push(Fault {
        on: format!("/blobs/{stuck}"),
        times: 1,
        delay: Duration::from_secs(3600),
        ..Fault::default()
    });
    let mut first = sandbox.command(SYNC).spawn().unwrap();
    wait_until("a download hangs", async || github.world().faults[0].times == 0).await;
    first.kill().await.unwrap();

    // Only the owner's death can free these now.
    sqlx::query("UPDATE task SET leased_until = now() + interval '1 day'")
        .execute(&mut sandbox.connect().await)
        .await
        .unwrap();
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await, ["gfx942 1 1 0 true"; 6]);
}

#[tokio::test]
async fn two_syncs_at_once_share_the_work() {
    let mut sandbox = Sandbox::new().await;
    let github =
        sandbox.github(vec![repo_with((1..=12).map(|day| run_with(day, "a b!")).collect())]).await;
    tokio::join!(sandbox.ok(SYNC), sandbox.ok(SYNC));
    assert_eq!(runs(&sandbox).await, ["gfx942 1 1 0 true"; 12]);
    assert_eq!(downloads(&github), 12);
}

#[tokio::test]
async fn a_link_to_another_host_does_not_get_the_token() {
    let mut sandbox = Sandbox::new().await;
    let other = sandbox.github(Vec::new()).await;
    let github = sandbox.github(vec![repo_with(Vec::new())]).await;
    let headers = vec![("link", format!("<{}/repos/a/b>; rel=\"next\"", other.url))];
    github.world().faults.push(Fault {
        on: "/actions/runs?".into(),
        times: 1,
        headers,
        ..Fault::default()
    });
    sandbox.fails(SYNC, &["leads away"]).await;
    assert!(other.world().requests.is_empty());
}

#[tokio::test]
async fn a_wrong_token_or_repository_is_one_clear_error() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    sandbox.fails("sync", &["--repo OWNER/NAME"]).await;
    sandbox.fails("sync --repo acme/typo", &["no repository acme/typo"]).await;
    github.world().faults.push(fault("/actions/runs?", 1, 403));
    sandbox.fails(SYNC, &["forbids", "read access"]).await;
    for (token, phrase) in
        [("expired", "refused the token"), ("", "is not set"), ("two\nlines", "line break")]
    {
        sandbox.set("GITHUB_TOKEN", token);
        for command in [SYNC, "serve --repo acme/lib --listen 127.0.0.1:0"] {
            sandbox.fails(command, &["GITHUB_TOKEN", phrase]).await;
        }
    }
    assert_eq!(runs(&sandbox).await, [""; 0]);
}

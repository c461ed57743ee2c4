//! The work on timers, when one of the services that it needs is down.

use gfxtriage::internal::world::{Pull, Repo, Run};

use crate::{
    ci::{sync::requests_with, sync_faults::fault},
    support::{
        Sandbox,
        fixtures::{days_ago, junit, repo_with, run_with, todays_run},
        site::Site,
        wait_until,
    },
};

#[tokio::test]
async fn a_dead_chat_and_a_refused_comment_hold_up_nothing_else() {
    let mut sandbox = Sandbox::new().await;
    let mut repo: Repo = repo_with(vec![run_with(2, "a"), run_with(1, "a!")]);
    for number in 1..=3 {
        let run = Run { event: "pull_request".into(), ..todays_run(number.into(), "b!") };
        let (base, head_sha) = ("main".into(), run.sha.clone());
        repo.pulls.push(Pull {
            number,
            base,
            head_sha,
            updated_at: days_ago(0),
            ..Pull::default()
        });
        repo.runs.push(run);
    }
    let github = sandbox.github(vec![repo]).await;
    sandbox.ok("sync --repo acme/lib").await;
    for days in [90, 80, 70] {
        sandbox.import("gfx942", days, junit("a")).await;
    }
    github.world().faults =
        vec![fault("/chat", usize::MAX, 404), fault("/issues/2/comments", usize::MAX, 403)];
    sandbox.set("GFXTRIAGE_CHAT_WEBHOOK", format!("{}/chat", github.url));
    sandbox.write(
        "gfxtriage.toml",
        "[github]\npoll_seconds = 1\n[retention]\ndays = 30\n[[source]]\nrepo = 'acme/lib'\ncomment = true",
    );
    github.world().requests.clear();
    let site = Site::start(&sandbox, "serve").await;

    let comments =
        || Vec::from_iter(github.world().repos[0].pulls.iter().map(|pull| pull.comments.len()));
    wait_until("the others have their comments", async || comments() == [1, 0, 1]).await;
    let old_runs = "SELECT count(*) FROM run WHERE ran_at < now() - interval '30 days'";
    wait_until("old runs are gone", async || sandbox.count(old_runs).await == 1).await;
    wait_until("both faults show", async || {
        let status = site.page("/status").await;
        status.says("the chat webhook answered 404") && status.says("cannot comment on acme/lib#2")
    })
    .await;
    let polls = requests_with(&github, "/pulls?");
    wait_until("time has passed", async || requests_with(&github, "/pulls?") > polls + 4).await;
    assert_eq!(requests_with(&github, "/issues/2/comments"), 1);
}

#[tokio::test]
async fn a_webhook_of_teams_is_known_by_its_address() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a"), run_with(1, "a!")])]).await;
    let webhook = format!("{}/chat/workflows/1/triggers/manual/paths/invoke?sig=2", github.url);
    sandbox.set("GFXTRIAGE_CHAT_WEBHOOK", webhook);
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(github.world().messages[0]["attachments"][0]["content"]["type"], "AdaptiveCard");
}

//! Pull requests: their true state, verdicts, ports and comment.

use gfxtriage::internal::{
    git_history,
    world::{self, Pull, Repo, Run},
};

use crate::{
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{days_ago, junit, junit_failing_with, repo_with, run_with},
        lines,
        site::Site,
    },
};

const SYNC: &str = "sync --repo acme/lib";

pub(super) fn pull(number: i32, base: &str, body: &str) -> Pull {
    Pull {
        number,
        title: format!("Change {number}"),
        body: (!body.is_empty()).then(|| body.into()),
        base: base.into(),
        head_branch: format!("change-{number}"),
        head_sha: format!("{number:a>40}"),
        updated_at: days_ago(1),
        ..Pull::default()
    }
}

pub(super) fn merged(pull: Pull) -> Pull {
    Pull { merge_sha: Some(format!("{:b>40}", pull.number)), ..pull }
}

fn run_of(pull: &Pull, reports: &[String]) -> Run {
    let mut run = Run {
        event: "pull_request".into(),
        ..Run::new("ci", &pull.head_branch, &pull.head_sha, days_ago(1))
    };
    run.add_job("test", "linux-mi300");
    run.add_artifact(
        "test-reports-mi300",
        world::zip(reports.iter().enumerate().map(|(n, xml)| (format!("{n}.xml"), xml))).unwrap(),
    );
    run
}

#[tokio::test]
async fn each_failure_gets_the_verdict_that_its_evidence_allows() {
    let mut sandbox = Sandbox::new().await;
    let own = pull(7, "main", "");
    let mut tested = run_of(
        &own,
        &[
            junit("broken! old! known! moody! unseen! fine"),
            junit_failing_with("ValueError: another way", "changed!"),
        ],
    );
    tested.add_job("smoke-test", "linux-mi355").fail_at("Pull the image");
    let mut runs: Vec<Run> = (2..8)
        .map(|days| {
            run_with(
                days,
                &format!(
                    "broken old! known changed! fine moody{}",
                    if days % 2 == 1 { "!" } else { "" }
                ),
            )
        })
        .collect();
    runs.push(tested);
    let _github = sandbox.github(vec![Repo { pulls: vec![own], ..repo_with(runs) }]).await;
    sandbox.ok(SYNC).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    site.submit(
        "/known-issues/new",
        &[("project", "lib"), ("ticket", "ROCM-11111"), ("tests", "known")],
    )
    .await;

    let report = sandbox.json("pr acme/lib#7").await;
    assert_eq!(
        lines(&report["failures"], "verdict target test"),
        [
            "new gfx942 tests/t.py::T::broken",
            "new gfx942 tests/t.py::T::changed",
            "no-baseline gfx942 tests/t.py::T::unseen",
            "infrastructure gfx950 smoke-test",
            "flaky gfx942 tests/t.py::T::moody",
            "known gfx942 tests/t.py::T::known",
            "on-base gfx942 tests/t.py::T::old",
        ]
    );
    let page = site.page("/pulls/acme/lib/7").await;
    assert!(
        page.texts("#summary")[0]
            .starts_with("Look at 2 new failures and 1 failure that the base says nothing about.")
    );
    assert!(page.row(&["changed"]).contains("fails it too, but with another cause"));
    assert_eq!(
        lines(&sandbox.json("failures --project lib").await, "test").len(),
        2,
        "the branch is untouched"
    );
}

#[tokio::test]
async fn the_newest_landing_or_revert_decides_the_state() {
    let mut sandbox = Sandbox::new().await;
    let folder = sandbox.path("origin");
    let closed = |number| Pull { is_closed: true, ..pull(number, "main", "") };
    let pulls = vec![closed(1), closed(2), pull(3, "main", "")];
    let _github = sandbox
        .github(vec![Repo { pulls, ..Repo::new("acme/lib", &git_history::clone_url(&folder)) }])
        .await;
    let landing = "Change 1 (#1)\n\nPull Request resolved: https://github.com/acme/lib/pull/1";
    let revert = "Revert \"Change 1 (#1)\"\n\n\
        Reverted https://github.com/acme/lib/pull/1 due to a broken build";
    for (days, message, state) in
        [(3, landing, "landed"), (2, revert, "reverted"), (1, landing, "landed")]
    {
        git_history::commit_all(&folder, &[commit("main", days, message, "a", &days.to_string())])
            .unwrap();
        sandbox.ok(SYNC).await;
        assert_eq!(sandbox.json("pr acme/lib#1").await["state"], state);
    }
    assert_eq!(sandbox.json("pr acme/lib#2").await["state"], "closed");
    assert_eq!(sandbox.json("pr acme/lib#3").await["state"], "open");
    sandbox.fails("pr acme/lib#4", &["no pull request acme/lib#4"]).await;
}

#[tokio::test]
async fn ports_join_in_any_order_and_people_have_the_last_word() {
    let mut sandbox = Sandbox::new().await;
    let original = Pull { updated_at: days_ago(60), ..merged(pull(1, "main", "For ROCM-11111")) };
    let last = pull(3, "release/1.0", "Cherry-pick of #2\nNeed to resolve conflicts");
    let github = sandbox
        .github(vec![Repo {
            pulls: vec![original, last, pull(9, "release/0.9", "")],
            ..repo_with(Vec::new())
        }])
        .await;
    sandbox.ok(SYNC).await;
    github.world().repos[0]
        .pulls
        .push(Pull { updated_at: days_ago(0), ..merged(pull(2, "release/2.0", "Backport of #1")) });
    sandbox.ok(SYNC).await;
    let ports = async |number| {
        lines(&sandbox.json(&format!("pr acme/lib#{number}")).await["ports"], "number")
    };
    assert_eq!(ports(3).await, ["1", "2"]);
    assert_eq!(sandbox.json("pr acme/lib#3").await["tickets"][0], "ROCM-11111");

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let cells = async |path| site.page(path).await.texts("tbody .mark");
    assert_eq!(cells("/backports").await, ["landed", "conflicted", "missing"]);
    site.submit("/pulls/acme/lib/1", &[("branch", "release/0.9")]).await;
    assert_eq!(cells("/backports?by=ticket").await, ["landed", "conflicted", "not needed"]);
    site.submit("/pulls/acme/lib/2", &[("branch", "release/0.9"), ("do", "needed")]).await;
    assert_eq!(cells("/backports").await, ["landed", "conflicted", "missing"]);
    site.submit("/pulls/acme/lib/3", &[("do", "split")]).await;
    site.submit("/pulls/acme/lib/9", &[("other", "acme/lib#1")]).await;
    sandbox.ok(SYNC).await;
    assert_eq!(ports(1).await, ["9", "2"]);
    assert_eq!(site.submit("/pulls/acme/lib/9", &[("other", "acme/lib#404")]).await.status, 422);
    site.submit("/pulls/acme/lib/3", &[("do", "unsplit")]).await;
    assert_eq!(ports(2).await.len(), 3);
}

#[tokio::test]
async fn odd_pull_requests_give_a_page() {
    let mut sandbox = Sandbox::new().await;
    let pushed_over = pull(5, "main", "");
    let run = run_of(&Pull { head_sha: "c".repeat(40), ..pushed_over.clone() }, &[junit("a")]);
    let pulls = vec![
        Pull { has_no_head_repo: true, ..pull(1, "main", "") },
        pull(2, "main", "Backport of #3"),
        pull(3, "main", "Backport of #2"),
        pull(4, "main", "Backport of #404"),
        pushed_over,
    ];
    let _github = sandbox.github(vec![Repo { pulls, ..repo_with(vec![run]) }]).await;
    sandbox.ok(SYNC).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (number, text) in [
        (1, "No test results"),
        (2, "acme/lib#3"),
        (3, "acme/lib#2"),
        (4, "acme/lib#404"),
        (5, "of an earlier push"),
        (404, "not stored here"),
    ] {
        assert!(site.page(&format!("/pulls/acme/lib/{number}")).await.says(text), "{number}");
    }
}

#[tokio::test]
async fn one_comment_is_kept_up_to_date_and_only_where_switched_on() {
    let mut sandbox = Sandbox::new().await;
    let own = pull(7, "main", "");
    let failing = run_of(&own, &[junit("x[@octocat|`&lt;b&gt;]!")]);
    let github =
        sandbox.github(vec![Repo { pulls: vec![own.clone()], ..repo_with(vec![failing]) }]).await;
    let comments = || github.world().repos[0].pulls[0].comments.clone();
    sandbox.ok(SYNC).await;
    assert_eq!(comments(), [""; 0]);

    sandbox.write("gfxtriage.toml", "[[source]]\nrepo = 'acme/lib'\ncomment = true");
    sandbox.ok("sync").await;
    let text = comments().join("");
    assert!(
        text.contains("| `tests/t.py::T::x[@octocat¦'<b>]` |")
            && text.matches("@octocat").count() == 1,
        "{text}"
    );
    assert!(text.ends_with(sandbox.ok("pr acme/lib#7 --format md").await.stdout.trim()));

    github.world().repos[0]
        .runs
        .push(Run { created_at: days_ago(0), ..run_of(&own, &[junit("x")]) });
    sandbox.ok("sync").await;
    assert!(
        matches!(&comments()[..], [only] if only.contains("No test failed")),
        "{:?}",
        comments()
    );
}

//! Taking skips out on a pull request, and what its runs then say.

use gfxtriage::internal::{
    git_history,
    standin::StandIn,
    world::{Pull, Repo, Run},
};
use serde_json::json;

use super::{lists::commit, patches::git_apply};
use crate::support::{
    Sandbox,
    browser::Browser,
    fixtures::{days_ago, zipped},
    lines,
    site::Site,
    wait_until,
};

fn list(names: &str) -> String {
    let option = |name| format!("  --deselect tests/t.py::T::{name}\n");
    format!(
        "[pytest]\naddopts =\n  # ROCM-25581\n{}",
        String::from_iter(names.split(' ').map(option))
    )
}

fn run_on(label: &str, mut run: Run, tests: &str) -> Run {
    run.add_job("test", label);
    run.add_artifact("test-reports", zipped(tests));
    run
}

/// `acme/lib`, whose four skips hide tests that once failed on both of its targets.
async fn with_skips(sandbox: &mut Sandbox, settings: &str) -> StandIn {
    let origin = sandbox.path("origin");
    let skips = commit("main", 9, "Skip four", "pytest.ini", &list("mended half gone kept"));
    git_history::commit_all(&origin, &[skips]).unwrap();
    let on_main = |days: i64| Run::new("ci", "main", &format!("{days:040}"), days_ago(days));
    let runs = ["mi300", "mi355"].into_iter().flat_map(|label| {
        [
            run_on(label, on_main(10), "mended! half! gone! kept! other"),
            run_on(label, on_main(2), "other"),
        ]
    });
    let repo =
        Repo { runs: runs.collect(), ..Repo::new("acme/lib", &git_history::clone_url(&origin)) };
    let github = sandbox.github(vec![repo]).await;
    sandbox.write("gfxtriage.toml", format!("[[source]]\nrepo = 'acme/lib'\n{settings}"));
    sandbox.ok("sync").await;
    github
}

fn run_the_pull(github: &StandIn, label: &str, tests: &str) {
    let repo = &mut github.world().repos[0];
    let Pull { head_branch, head_sha, .. } = &repo.pulls[0];
    let run =
        Run { event: "pull_request".into(), ..Run::new("ci", head_branch, head_sha, days_ago(0)) };
    repo.runs.push(run_on(label, run, tests));
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_trial_goes_from_the_tick_to_the_verdict() {
    let mut sandbox = Sandbox::new().await;
    let github = with_skips(&mut sandbox, "write = true").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let browser = Browser::start().await;
    browser.client.goto(&format!("{}/skips", site.url)).await.unwrap();
    for name in ["mended", "half", "gone"] {
        browser.click(&format!("//tr[.//b='{name}']//input[@name='id']")).await;
    }
    browser.click("//button[.='Try without these']").await;
    browser.find("//button[.='Open a draft pull request']").await;
    let click_twice = "const button = document.querySelector('button[name=key]'); button.click(); setTimeout(() => button.click())";
    browser.client.execute(click_twice, vec![]).await.unwrap();
    browser.find("//*[contains(., 'A worker is opening')]").await;

    sandbox.ok("sync").await;
    browser.find("//a[.='acme/lib#1']").await;
    let [pull] = &github.world().repos[0].pulls.clone()[..] else { panic!("one pull request") };
    assert!(pull.is_draft && pull.base == "main");
    let body = pull.body.as_deref().unwrap();
    assert!(
        ["T::half", "9 days", "ROCM-25581", "failed when last run"]
            .iter()
            .all(|part| body.contains(part)),
        "{body}"
    );

    run_the_pull(&github, "mi300", "mended half gone other");
    run_the_pull(&github, "mi355", "mended half! gone- other");
    sandbox.ok("sync").await;
    browser.click("//a[.='acme/lib#1']").await;
    for (name, verdicts) in [
        ("mended", "can go can go can go"),
        ("half", "still fails can go still fails"),
        ("gone", "did not run can go did not run"),
    ] {
        let row = browser.text(&format!("//table[@id='trial']//tr[.//b='{name}']")).await;
        assert!(row.ends_with(verdicts), "{row}");
    }
    let patch =
        browser.find("//*[contains(@class, 'patch')]/pre").await.prop("textContent").await.unwrap();
    sandbox.write("repo/pytest.ini", list("mended half gone kept"));
    git_apply(&sandbox, &json!(patch));
    assert_eq!(
        std::fs::read_to_string(sandbox.path("repo/pytest.ini")).unwrap(),
        list("half gone kept")
    );

    browser.click("//table[@id='trial']//a[.//b='half']").await;
    assert!(
        browser
            .text("//*[@id='trials']")
            .await
            .ends_with("Linux gfx942: can go Linux gfx950: still fails")
    );
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn anybody_s_pull_request_is_a_trial_and_the_review_follows_it() {
    let mut sandbox = Sandbox::new().await;
    let github = with_skips(&mut sandbox, "").await;
    let origin = sandbox.path("origin");
    let change = || commit("main", 1, "Run it again (#7)", "pytest.ini", &list("half gone kept"));
    let head_sha = git_history::commit_pull(&origin, 7, change()).unwrap();
    let (base, head_branch) = ("main".into(), "again".into());
    let pull =
        Pull { number: 7, base, head_branch, head_sha, updated_at: days_ago(0), ..Pull::default() };
    github.world().repos[0].pulls.push(pull);
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let is_removable = async || {
        sandbox.ok("sync").await;
        lines(&sandbox.json("skips list --project lib").await, "findings")[0].contains("removable")
    };

    run_the_pull(&github, "mi300", "mended other");
    assert!(!is_removable().await);
    let review = sandbox.ok("review").await.stdout;
    assert!(
        review.contains("its tests pass on Linux gfx942; they have not run on Linux gfx950"),
        "{review}"
    );
    run_the_pull(&github, "mi355", "mended other");
    assert!(is_removable().await);
    assert!(site.page("/pulls/acme/lib/7").await.says("All of them can go"));

    let sha = git_history::commit_all(&origin, &[change()]).unwrap().remove(0);
    {
        let repo = &mut github.world().repos[0];
        repo.runs.push(run_on("mi300", Run::new("ci", "main", &sha, days_ago(0)), "mended other"));
        repo.pulls[0].merge_sha = Some(sha);
        repo.pulls[0].updated_at = chrono::Utc::now();
    }
    sandbox.ok("sync").await;
    let review = sandbox.ok("review").await.stdout;
    assert!(
        review.contains("Running again: 1 test. Failing: 0.")
            && !review.contains("PR #7 takes it out"),
        "{review}"
    );
}

#[tokio::test]
async fn nothing_is_written_without_the_setting() {
    let mut sandbox = Sandbox::new().await;
    let github = with_skips(&mut sandbox, "").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    assert!(site.page("/skips/trial?id=1-2").await.texts("button[name=key]").is_empty());
    let trial = site.api("/skips/trial?id=1-2").await;
    let key = trial["batches"][0]["key"].as_str().unwrap();
    let refused = site.submit("/skips/trial?id=1-2", &[("key", key)]).await;
    assert!(refused.status == 403 && refused.says("write = true"));
    sandbox.ok("sync").await;
    assert!(github.world().repos[0].pulls.is_empty());
}

#[tokio::test]
async fn a_new_skip_is_proposed_as_one_pull_request_however_often_it_is_asked_for() {
    let mut sandbox = Sandbox::new().await;
    let github = with_skips(&mut sandbox, "write = true").await;
    github.world().repos[0].runs.push(run_on(
        "mi300",
        Run::new("ci", "main", "new", days_ago(1)),
        "other!",
    ));
    sandbox.ok("sync").await;
    let failures = sandbox.json("failures --project lib").await;
    let failure =
        failures.as_array().unwrap().iter().find(|one| one["test"] == "tests/t.py::T::other");
    let address = format!("/tests/{}/skip?ticket=ROCM-12345", failure.unwrap()["test_id"]);

    let site = Site::start(&sandbox, "serve").await;
    let key = &site.page(&address).await.values("button[name=key]")[0];
    let form = [("key", key.as_str())];
    tokio::join!(site.submit(&address, &form), site.submit(&address, &form));
    let pending =
        async || lines(&site.api("/skips?state=pending").await["items"], "pattern tickets");
    let is_pending = async || pending().await == ["tests/t.py::T::other [ROCM-12345]"];
    wait_until("the skip is pending, with its ticket", is_pending).await;
    assert_eq!(github.world().repos[0].pulls.len(), 1);
}

#[tokio::test]
async fn a_patch_that_no_longer_fits_says_so() {
    let mut sandbox = Sandbox::new().await;
    let github = with_skips(&mut sandbox, "write = true").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let key = &site.page("/skips/trial?id=1").await.values("button[name=key]")[0];
    site.submit("/skips/trial?id=1", &[("key", key)]).await;
    git_history::commit_all(
        &sandbox.path("origin"),
        &[commit("main", 0, "Skip", "pytest.ini", &list("mended new"))],
    )
    .unwrap();
    sandbox.ok("sync").await;
    assert!(github.world().repos[0].pulls.is_empty());
    let stale = site.submit("/skips/trial?id=1", &[("key", key)]).await;
    assert!(stale.status == 422 && stale.says("The list has changed"));
}

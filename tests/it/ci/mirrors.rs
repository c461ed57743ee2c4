//! Git mirrors: pull requests' heads, hostile files, the user's own git settings, and a git that hangs.

use gfxtriage::internal::{
    git_history::{clone_url, commit_all, commit_pull},
    standin::StandIn,
    world::{Pull, Repo},
};

use super::sync::SYNC;
use crate::{
    skips::lists::commit,
    support::{Sandbox, fixtures::days_ago, lines},
};

fn list(names: &[&str]) -> String {
    let entries = names.iter().map(|name| format!("\n  --deselect t.py::{name}"));
    format!("[pytest]\naddopts ={}\n", String::from_iter(entries))
}

/// Its `main` skips the test `old`.
async fn with_origin() -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    commit_all(&origin, &[commit("main", 3, "Skip", "pytest.ini", &list(&["old"]))]).unwrap();
    let github = sandbox.github(vec![Repo::new("acme/lib", &clone_url(&origin))]).await;
    (sandbox, github)
}

fn open_pull(github: &StandIn, number: i32, base: &str, head_sha: String) {
    let pull =
        Pull { number, base: base.into(), head_sha, updated_at: days_ago(0), ..Pull::default() };
    github.world().repos[0].pulls.push(pull);
}

async fn skips(sandbox: &Sandbox) -> Vec<String> {
    lines(&sandbox.json("skips list --project lib").await, "pattern state branch")
}

fn git(sandbox: &Sandbox, folder: &str, arguments: &[&str]) {
    let mut command = std::process::Command::new("git");
    assert!(
        command
            .arg("--git-dir")
            .arg(sandbox.path(folder))
            .args(arguments)
            .status()
            .unwrap()
            .success()
    );
}

#[tokio::test]
async fn a_head_that_could_not_be_fetched_is_read_once_it_can() {
    let (sandbox, github) = with_origin().await;
    let change = commit("main", 1, "Skip more", "pytest.ini", &list(&["old", "new"]));
    let head = commit_pull(&sandbox.path("origin"), 7, change).unwrap();
    open_pull(&github, 7, "main", head);
    git(&sandbox, "origin", &["config", "uploadpack.hideRefs", "refs/pull"]);
    sandbox.write("gitconfig", "[protocol]\nversion = 0");
    let mut sandbox = sandbox;
    sandbox.set("GIT_CONFIG_GLOBAL", sandbox.path("gitconfig").display());
    sandbox.ok(SYNC).await;
    assert_eq!(skips(&sandbox).await, ["t.py::old active main"]);

    git(&sandbox, "origin", &["config", "--unset", "uploadpack.hideRefs"]);
    sandbox.ok(SYNC).await;
    assert_eq!(skips(&sandbox).await, ["t.py::old active main", "t.py::new pending main"]);
}

#[tokio::test]
async fn a_stacked_pull_request_has_its_own_skips_pending_on_the_default_branch() {
    let (sandbox, github) = with_origin().await;
    let origin = sandbox.path("origin");
    let base = "gh/dev/2/base";
    git(&sandbox, "origin", &["branch", base, "main"]);
    commit_all(&origin, &[commit(base, 2, "Below", "pytest.ini", &list(&["old", "below"]))])
        .unwrap();
    let own = commit(base, 1, "Above", "pytest.ini", &list(&["old", "below", "above"]));
    open_pull(&github, 8, base, commit_pull(&origin, 8, own).unwrap());
    sandbox.ok(SYNC).await;
    assert_eq!(skips(&sandbox).await, ["t.py::old active main", "t.py::above pending main"]);
}

#[tokio::test]
async fn a_file_in_a_pull_request_that_is_nested_without_end_stops_nothing() {
    let (sandbox, github) = with_origin().await;
    let mut change = commit("main", 1, "Nest", "pytest.ini", &list(&["old", "new"]));
    let yaml = format!("{}pytest --deselect t.py::a\n", "- ".repeat(300));
    let blocks = String::from_iter((0..600).map(|depth| format!("{}if 'a':\n", " ".repeat(depth))));
    let python = format!("{blocks}{}pytest.skip('rocm')\n", " ".repeat(600));
    change
        .files
        .extend([(".github/workflows/a.yml".into(), yaml), ("tests/test_a.py".into(), python)]);
    open_pull(&github, 9, "main", commit_pull(&sandbox.path("origin"), 9, change).unwrap());
    sandbox.ok(SYNC).await;
    assert_eq!(skips(&sandbox).await, ["t.py::old active main", "t.py::new pending main"]);
}

#[tokio::test]
async fn mirrors_work_whatever_the_user_s_git_prefers() {
    let (mut sandbox, _github) = with_origin().await;
    // As an earlier start under these settings has left it.
    std::fs::create_dir_all(sandbox.path("data/mirrors/acme/lib")).unwrap();
    git(
        &sandbox,
        "data/mirrors/acme/lib",
        &["init", "--quiet", "--bare", "--object-format=sha256"],
    );
    sandbox.write(
        "gitconfig",
        "[safe]\nbareRepository = explicit\n[init]\ndefaultObjectFormat = sha256",
    );
    sandbox.set("GIT_CONFIG_GLOBAL", sandbox.path("gitconfig").display());
    sandbox.set("GIT_DEFAULT_HASH", "sha256");
    assert_eq!(sandbox.ok(SYNC).await.stderr, "");
    assert_eq!(skips(&sandbox).await, ["t.py::old active main"]);
}

#[tokio::test]
async fn a_git_that_hangs_is_stopped() {
    let mut sandbox = Sandbox::new().await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/lib.git", silent.local_addr().unwrap());
    let _github = sandbox.github(vec![Repo::new("acme/lib", &url)]).await;
    sandbox.write("gfxtriage.toml", "[github]\ngit_seconds = 3");
    let stderr = sandbox.ok(SYNC).await.stderr;
    assert!(stderr.contains("git ls-remote was stopped after 3 s"), "{stderr}");
}

#[tokio::test]
async fn therock_s_throw_away_branches_are_not_tracked() {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    let branches = ["main", "release/therock-7.9", "amd-compiler-2026-12-01-try2"];
    commit_all(
        &origin,
        &branches.map(|branch| commit(branch, 1, "Skip", "pytest.ini", &list(&["a"]))),
    )
    .unwrap();
    let _github = sandbox.github(vec![Repo::new("ROCm/TheRock", &clone_url(&origin))]).await;
    sandbox.ok("sync --preset therock").await;
    assert_eq!(sandbox.count("SELECT count(DISTINCT branch) FROM skip_source").await, 2);
}

//! Findings, as runs and commits arrive.

use gfxtriage::internal::{
    git_history,
    world::{Issue, Pull, Repo, Run},
};

use crate::{
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{days_ago, junit, run_with, zipped},
        lines,
        site::Site,
    },
};

async fn findings(sandbox: &Sandbox, project: &str) -> Vec<String> {
    lines(&sandbox.json(&format!("skips list --project {project}")).await, "pattern findings")
        .iter()
        .map(|line| line.replace("tests/t.py::T::", ""))
        .collect()
}

fn list(names: &str) -> String {
    let options: String =
        names.split(' ').map(|name| format!("--deselect tests/t.py::T::{name}\n")).collect();
    format!("# ROCM-25581\n{options}")
}

#[tokio::test]
async fn only_a_run_that_ignored_the_list_makes_an_entry_dead() {
    let sandbox = Sandbox::new().await;
    sandbox.write("s.ini", list("fit typo"));
    sandbox.ok("skips import s.ini --project p").await;
    sandbox.import("gfx942", 9, junit("other")).await;
    sandbox.import("cuda", 9, junit("fit other")).await;
    assert_eq!(findings(&sandbox, "p").await, ["fit []", "typo []"]);

    sandbox.import("gfx942", 8, junit("fit! fit_large other")).await;
    assert_eq!(findings(&sandbox, "p").await, ["fit [ineffective,overbroad]", "typo [dead]"]);
    // The runner heeds the list again.
    sandbox.import("gfx942", 7, junit("other")).await;
    assert_eq!(findings(&sandbox, "p").await, ["fit [overbroad]", "typo []"]);
}

#[tokio::test]
async fn a_skip_is_removable_only_with_enough_passes_on_every_target() {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    git_history::commit_all(&origin, &[commit("main", 9, "Skip", "s.ini", &list("a b"))]).unwrap();
    let run = |days: i64, job: &str, label: &str, tests: &str| {
        let mut run = Run::new("ci", "main", &format!("{days:040}"), days_ago(days));
        run.add_job(job, label);
        run.add_artifact("test-reports", zipped(tests));
        run
    };
    let again = |days, label| run(days, "test rerun_disabled_tests", label, "a");
    let mut runs = Vec::new();
    for label in ["mi300", "mi355"] {
        runs.extend([
            run(11, "test", label, "a! b! c"),
            run(10, "test", label, "a! b! c"),
            run(8, "test", label, "c"),
        ]);
        runs.extend((3..7).map(|days| again(days, label)));
    }
    runs.push(again(2, "mi300"));
    let github = sandbox
        .github(vec![Repo { runs, ..Repo::new("acme/lib", &git_history::clone_url(&origin)) }])
        .await;
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(findings(&sandbox, "lib").await, ["a [overbroad]", "b []"]);
    let site = Site::start(&sandbox, "serve").await;
    site.page("/skips/1").await.row(&["Passes in a row", "5 of 5 needed", "4 of 5 needed"]);

    github.world().repos[0].runs.push(again(1, "mi355"));
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(findings(&sandbox, "lib").await, ["a [removable]", "b []"]);
    assert!(
        site.page("/skips/1").await.texts("details[open] pre")[0]
            .contains("---deselect tests/t.py::T::a")
    );
}

#[tokio::test]
async fn a_pending_skip_keeps_its_notes_when_it_lands_and_when_its_file_moves() {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    let commits = [
        commit("main", 20, "Start", "README", "x"),
        commit("release/1", 5, "Skip", "s.ini", &list("a")),
        commit("release/2", 20, "Start", "s.ini", &list("old")),
    ];
    git_history::commit_all(&origin, &commits).unwrap();
    let change = || commit("release/2", 0, "Skip (#7)", "s.ini", "--deselect tests/t.py::T::a\n");
    let head_sha = git_history::commit_pull(&origin, 7, change()).unwrap();
    let pull = Pull {
        number: 7,
        title: "Skip a, SWDEV-500007".into(),
        base: "release/2".into(),
        head_sha,
        updated_at: days_ago(1),
        ..Pull::default()
    };
    let runs = vec![Run { branch: "release/2".into(), ..run_with(2, "a! b") }];
    let github = sandbox
        .github(vec![Repo {
            runs,
            pulls: vec![pull],
            ..Repo::new("acme/lib", &git_history::clone_url(&origin))
        }])
        .await;
    let ledger = async || {
        sandbox.ok("sync --repo acme/lib").await;
        lines(
            &sandbox.json("skips list --project lib").await,
            "id state branch path owner tickets findings",
        )
    };
    assert_eq!(
        ledger().await,
        [
            "1 active release/1 s.ini null [ROCM-25581] [unported]",
            "2 active release/2 s.ini null [ROCM-25581] []",
            "3 pending release/2 s.ini null [SWDEV-500007] []"
        ]
    );
    let site = Site::start(&sandbox, "serve").await;
    assert!(
        site.page("/skips/1")
            .await
            .says("release/2 fails 1 of its tests on gfx942, and has it pending in PR #7")
    );
    assert!(site.page("/skips/2").await.says("To be removed by"));
    site.submit("/skips/3", &[("owner", "qa"), ("note", "<b>soon</b>")]).await;

    let sha = git_history::commit_all(&origin, &[change()]).unwrap().remove(0);
    {
        let pull = &mut github.world().repos[0].pulls[0];
        (pull.merge_sha, pull.updated_at) = (Some(sha), days_ago(0));
    }
    assert_eq!(
        ledger().await,
        [
            "1 active release/1 s.ini null [ROCM-25581] []",
            "3 active release/2 s.ini qa [SWDEV-500007] []"
        ]
    );
    let mut rename =
        commit("release/2", 0, "Move it", "ci/s.ini", "\n--deselect tests/t.py::T::a\n");
    rename.files.push(("s.ini".into(), String::new()));
    git_history::commit_all(&origin, &[rename]).unwrap();
    assert_eq!(ledger().await[1], "3 active release/2 ci/s.ini qa [SWDEV-500007] []");
    let history = site.page("/skips/3").await.texts("#history li").join("\n");
    for part in
        ["moved from s.ini", "landed", "noted <b>soon</b>", "set the owner qa", "added by PR #7"]
    {
        assert!(history.contains(part), "{history}");
    }
    assert_eq!(site.page("/skips?state=removed").await.texts("a.test b"), ["old"]);
}

#[tokio::test]
async fn a_list_is_read_if_another_repository_s_runner_names_it() {
    let mut sandbox = Sandbox::new().await;
    let workflow = |days, command| {
        commit(
            "main",
            days,
            "CI",
            ".github/workflows/ci.yml",
            &format!("jobs:\n  a:\n    steps:\n      - run: {command}\n"),
        )
    };
    let (lists, runner) = (sandbox.path("lists"), sandbox.path("runner"));
    git_history::commit_all(
        &lists,
        &[workflow(9, "make"), commit("main", 9, "Skip", "s.ini", &list("a"))],
    )
    .unwrap();
    git_history::commit_all(&runner, &[workflow(9, "pytest")]).unwrap();
    let repos = [("acme/lists", &lists), ("acme/runner", &runner)]
        .map(|(name, folder)| Repo::new(name, &git_history::clone_url(folder)));
    let _github = sandbox.github(repos.into()).await;
    sandbox.write(
        "gfxtriage.toml",
        "[[source]]\nrepo = 'acme/lists'\nproject = 'p'\n\
         [[source]]\nrepo = 'acme/runner'\nproject = 'p'\n",
    );
    sandbox.ok("sync").await;
    assert_eq!(findings(&sandbox, "p").await, ["a [unread]"]);
    git_history::commit_all(&runner, &[workflow(1, "pytest -c ../lists/s.ini")]).unwrap();
    sandbox.ok("sync").await;
    assert_eq!(findings(&sandbox, "p").await, ["a []"]);
}

#[tokio::test]
async fn issues_and_reasons_in_reports_are_skips_too() {
    let mut sandbox = Sandbox::new().await;
    let issue = Issue {
        number: 5,
        title: "DISABLED a (__main__.T)".into(),
        body: "Platforms: rocm".into(),
        label: "skipped".into(),
        created_at: days_ago(5),
        closed_at: None,
    };
    let github = sandbox
        .github(vec![Repo {
            runs: vec![run_with(1, "a- b- c")],
            issues: vec![issue],
            ..Repo::new("acme/lib", "")
        }])
        .await;
    sandbox
        .write("gfxtriage.toml", "[[source]]\nrepo = 'acme/lib'\nskips.disabled_issues = true\n");
    let ledger = async || {
        sandbox.ok("sync").await;
        lines(&sandbox.json("skips list --project lib").await, "mechanism targets tests tickets")
    };
    assert_eq!(
        ledger().await,
        ["disabled-issue [] 1 [acme/lib#5]", "reported [gfx942] 1 [SWDEV-500001]"]
    );
    github.world().repos[0].issues[0].closed_at = Some(days_ago(0));
    github.world().repos[0].runs.push(run_with(0, "a b c"));
    assert_eq!(ledger().await, [""; 0]);
}

#[tokio::test]
async fn a_run_that_leaves_a_file_out_says_nothing_of_its_skips() {
    let sandbox = Sandbox::new().await;
    let reported =
        async || lines(&sandbox.json("skips list --project p").await, "state tickets added_at");
    sandbox.import("gfx942", 9, junit("a- b")).await;
    let first = reported().await;
    assert!(
        first[0].starts_with(&format!("active [SWDEV-500001] {}", days_ago(9).date_naive())),
        "{first:?}"
    );
    sandbox.import("gfx942", 8, junit("b").replace("tests.t.", "tests.other.")).await;
    assert_eq!(reported().await, first);
    sandbox.import("gfx942", 7, junit("a b")).await;
    assert!(reported().await.is_empty());
}

#[tokio::test]
async fn an_entry_whose_file_never_ran_is_not_dead() {
    let sandbox = Sandbox::new().await;
    sandbox.write("s.ini", list("a b c typo") + "--deselect tests/other.py::T::test_a\n");
    sandbox.ok("skips import s.ini --project p").await;
    sandbox.import("gfx942", 1, junit("a! b! c!")).await;
    assert_eq!(findings(&sandbox, "p").await[3..], ["typo [dead]", "tests/other.py::T::test_a []"]);
}

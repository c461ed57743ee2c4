//! Skip lists: from files, checkouts and the mirror, with their tests and tickets.

use gfxtriage::internal::{
    git_history::{self, NewCommit},
    world::{Pull, Repo},
};

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit, run_with},
    lines,
    site::Site,
};

pub fn commit(branch: &str, days: i64, message: &str, path: &str, content: &str) -> NewCommit {
    NewCommit {
        branch: branch.into(),
        message: message.into(),
        at: days_ago(days),
        files: vec![(path.into(), content.into())],
    }
}

fn script(deselects: &[&str]) -> String {
    let options: String =
        deselects.iter().map(|name| format!(" \\\n  --deselect=tests/t.py::T::{name}")).collect();
    format!("#!/bin/sh\npytest tests{options}\n")
}

#[tokio::test]
async fn a_list_finds_its_prefix_and_its_tests_whichever_comes_first() {
    let steps =
        ["skips import skips.ini --project p", "import report.xml --project p --target gfx942"];
    for order in [[0, 1], [1, 0]] {
        let sandbox = Sandbox::new().await;
        sandbox.write("report.xml", junit("fit! fit_large other"));
        sandbox.write(
            "skips.ini",
            "[pytest]\naddopts =\n# ROCM-25581\n  --deselect jax/tests/t.py::T::fit\n\
             \n  --deselect jax/tests/tests/t.py::T::other\n  --ignore=tests\n",
        );
        for step in order {
            sandbox.ok(steps[step]).await;
        }
        assert_eq!(
            lines(
                &sandbox.json("skips list --project p").await,
                "line mechanism tests failing tickets"
            ),
            [
                "4 pytest-deselect 2 1 [ROCM-25581]",
                "6 pytest-deselect 0 0 []",
                "7 pytest-ignore 3 1 []"
            ]
        );
        assert_eq!(
            lines(&sandbox.json("failures --project p").await, "tickets skips.0.line skips.1.line"),
            ["[ROCM-25581] 4 7"]
        );
    }
}

#[tokio::test]
async fn importing_a_list_again_replaces_it_and_a_broken_one_changes_nothing() {
    let sandbox = Sandbox::new().await;
    let list = async || lines(&sandbox.json("skips list --project p").await, "id line pattern");
    sandbox.write("a.ini", "--deselect t.py::x\n--deselect t.py::y\n");
    sandbox.ok("skips import a.ini --project p").await;
    sandbox.write("a.ini", "--deselect t.py::y\n");
    sandbox.ok("skips import a.ini --project p").await;
    assert_eq!(list().await, ["2 1 t.py::y"]);
    sandbox.write("a.ini", "\n--deselect 'open\n");
    sandbox.fails("skips import a.ini --project p", &["a.ini", "line 2"]).await;
    sandbox.write("notes.md", "words");
    sandbox.fails("skips import notes.md --project p", &["no skip list"]).await;
    assert_eq!(list().await, ["2 1 t.py::y"]);
}

#[tokio::test]
async fn a_scan_reads_any_revision_and_credits_the_commit_that_added_each_entry() {
    let sandbox = Sandbox::without_database();
    let commits = [
        commit("main", 9, "Leave out a, SWDEV-500100", "ci/run_rocm.sh", &script(&["a"])),
        commit("main", 8, "Leave out ab, SWDEV-500200", "ci/run_rocm.sh", &script(&["a", "ab"])),
        commit("main", 7, "The same for CUDA", "ci/run_cuda.sh", &script(&["a"])),
    ];
    let shas = git_history::commit_all(&sandbox.path("repo"), &commits).unwrap();
    assert_eq!(
        lines(&sandbox.json("skips scan repo").await, "path line tickets targets"),
        ["ci/run_rocm.sh 3 [SWDEV-500100] []", "ci/run_rocm.sh 4 [SWDEV-500200] []"]
    );
    assert_eq!(
        lines(&sandbox.json(&format!("skips scan repo --rev {}", shas[0])).await, "line"),
        ["3"]
    );
    sandbox.fails("skips scan repo --rev nope", &["no revision `nope`"]).await;
}

#[tokio::test]
async fn sync_reads_each_branch_and_takes_tickets_from_the_pull_request() {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    let commits = [
        commit("main", 300, "Leave out a", "ci/run.sh", &script(&["a"])),
        commit(
            "release/1",
            3,
            "Leave out b",
            "ci/run.sh",
            &script(&["b"]).replace("pytest", "# Hangs, see #77\npytest"),
        ),
        commit("feature", 2, "Leave out c", "ci/run.sh", &script(&["c"])),
    ];
    let shas = git_history::commit_all(&origin, &commits).unwrap();
    let old_pull = Pull {
        number: 12,
        title: "Leave out a (ROCM-25581)".into(),
        body: Some("Like #13.".into()),
        head_branch: "fix_swdev400123".into(),
        commit_messages: vec!["SWDEV-400124 first try".into()],
        comments: vec!["Also SWDEV-400125".into()],
        merge_sha: Some(shas[0].clone()),
        updated_at: days_ago(300),
        ..Pull::default()
    };
    let release_pull = Pull {
        number: 13,
        title: "ROCM-11111".into(),
        merge_sha: Some(shas[1].clone()),
        updated_at: days_ago(3),
        ..Pull::default()
    };
    let repo = Repo {
        runs: vec![run_with(1, "a! b!")],
        pulls: vec![old_pull, release_pull],
        ..Repo::new("acme/lib", &git_history::clone_url(&origin))
    };
    let _github = sandbox.github(vec![repo]).await;
    sandbox.ok("sync --repo acme/lib").await;

    let list = async || {
        lines(
            &sandbox.json("skips list --project lib").await,
            "id branch line pull.number failing tickets",
        )
    };
    let on_release = "2 release/1 4 13 0 [acme/lib#77]";
    let tickets = "[ROCM-25581,SWDEV-400123,SWDEV-400124,SWDEV-400125]";
    assert_eq!(list().await, [&format!("1 main 3 12 1 {tickets}"), on_release]);
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "tickets"), [tickets, "[]"]);

    // A line that moves keeps its skip, and a file that cannot be read removes nothing.
    let moved = format!("\n\n{}", script(&["a"]));
    let later = [
        commit("main", 0, "Tidy, ROCM-99999", "ci/run.sh", &moved),
        commit("release/1", 0, "Break it", "ci/run.sh", "if pytest --deselect=x ((\n"),
    ];
    git_history::commit_all(&origin, &later).unwrap();
    assert!(sandbox.ok("sync --repo acme/lib").await.stderr.contains("ci/run.sh"));
    assert_eq!(list().await, [&format!("1 main 5 12 1 {tickets}"), on_release]);
    Site::start(&sandbox, "serve").await.page("/status").await.row(&[
        "ci/run.sh",
        "release/1",
        "line 1",
    ]);

    git_history::commit_all(&origin, &[commit("main", 0, "Run all", "ci/run.sh", &script(&[]))])
        .unwrap();
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(list().await, [on_release]);
}

#[tokio::test]
async fn a_ticket_that_a_commit_names_in_passing_is_only_suggested() {
    let sandbox = Sandbox::new().await;
    let message = "Restructure the scripts\n\nPart of ROCM-11111.";
    git_history::commit_all(
        &sandbox.path("repo"),
        &[commit("main", 9, message, "run.sh", &script(&["a"]))],
    )
    .unwrap();
    sandbox.ok("skips import repo --rev main --project p").await;
    let tracking =
        async || lines(&sandbox.json("skips list --project p").await, "tickets findings");
    assert_eq!(tracking().await, ["[] [untracked]"]);

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let ticket = &site.page("/skips/1").await.values("#tickets [name=ticket]")[0];
    site.submit("/skips/1", &[("ticket", ticket)]).await;
    assert_eq!(tracking().await, ["[ROCM-11111] []"]);
}

#[tokio::test]
async fn a_loose_list_is_stored_once_and_replaces_no_other() {
    let sandbox = Sandbox::new().await;
    let import =
        async |path: &str| sandbox.ok(&format!("skips import {path} --project p")).await.stdout;
    let list = async || lines(&sandbox.json("skips list --project p").await, "id pattern owner");
    sandbox.write("one/ci/s.ini", "--deselect t.py::x\n--deselect t.py::y\n");
    sandbox.write("two/s.ini", "--deselect u.py::z\n");
    import("one/ci/s.ini").await;
    import("two/s.ini").await;
    Site::start(&sandbox, "serve --no-worker").await.submit("/skips/1", &[("owner", "qa")]).await;

    sandbox.write("one/ci/s.ini", "--deselect t.py::x\n--deselect t.py::w\n");
    let said = import("one").await;
    assert!(said.contains("1 added, 1 removed\n  + t.py::w\n  - t.py::y"), "{said}");
    import("one/ci/s.ini").await;
    let mut all = list().await;
    all.sort();
    assert_eq!(all, ["1 t.py::x qa", "3 u.py::z null", "4 t.py::w null"]);
}

//! What people do to causes and known issues holds, and is what the screen showed.

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit, junit_failing_with},
    lines,
    site::{Page, Site},
};

async fn with_failures(tests: &str) -> (Sandbox, Site, Vec<String>) {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit(tests)).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let causes = lines(&sandbox.json("failures --project p").await, "cause");
    (sandbox, site, causes)
}

async fn tickets(sandbox: &Sandbox) -> Vec<String> {
    lines(&sandbox.json("failures --project p").await, "tickets")
}

async fn undo(site: &Site, told: &Page) -> Page {
    site.submit("/inbox", &[("undo", &told.values("[name=undo]")[0])]).await
}

#[tokio::test]
async fn an_edit_says_what_it_did_and_all_of_it_can_be_undone() {
    let (sandbox, site, causes) = with_failures("a! b!").await;
    let noted =
        site.submit("/inbox", &[("id", &causes[0]), ("assignee", "qa"), ("note", "first")]).await;
    assert!(
        noted.texts("[role=status]")[0]
            .starts_with("Assigned to qa and noted: RuntimeError: a broke.")
    );
    noted.row(&["a broke", "first", "qa"]);

    let all = [
        ("id", &*causes[0]),
        ("id", &causes[1]),
        ("ticket", "QA-1"),
        ("assignee", "dev"),
        ("snooze", "2999-01-01"),
        ("note", "second"),
    ];
    let (_, told) = tokio::join!(site.submit("/inbox", &all), site.submit("/inbox", &all));
    assert!(told.says("Linked to QA-1, assigned to dev, snoozed until 2999-01-01 and noted"));
    let history = site.page(&format!("/causes/{}", causes[0])).await.texts("#decisions").concat();
    assert_eq!(history.matches("second").count(), 1, "{history}");

    site.submit("/inbox", &[("id", &causes[1]), ("assignee", "lead")]).await;
    let undone = undo(&site, &told).await;
    assert!(undone.says("Undone.") && undone.says("What somebody has changed since stays"));
    undone.row(&["a broke", "first", "qa"]);
    assert!(!undone.row(&["b broke", "lead"]).contains("second"));
    assert_eq!(tickets(&sandbox).await, ["[]", "[]"]);
}

#[tokio::test]
async fn a_ticket_is_for_what_the_row_showed() {
    let sandbox = Sandbox::new().await;
    let report = |tests| junit_failing_with("OSError: full", tests);
    sandbox.import("gfx942", 2, report("a b")).await;
    for (target, tests) in [("gfx942", "a! b"), ("gfx950", "a b!"), ("cuda", "a! b")] {
        sandbox.import(target, 1, report(tests)).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let targets =
        async || lines(&site.api("/known-issues").await["items"], "ticket targets branches");
    let filtered = site.page("/inbox?target=gfx950").await;
    assert_eq!(filtered.texts(".example b"), ["b"]);
    let cause = &filtered.values("[name=id]")[0];
    site.submit("/inbox?target=gfx950&branch=main", &[("id", cause), ("ticket", "QA-1")]).await;
    assert_eq!(targets().await, ["QA-1 [gfx950] main"]);

    let shown = &site.page("/inbox").await.values("[name=shown]")[0];
    sandbox.import("gfx90a", 1, report("a!")).await;
    site.submit("/inbox", &[("id", cause), ("shown", shown), ("ticket", "QA-2")]).await;
    assert_eq!(targets().await[1], "QA-2 [gfx942] null");
}

#[tokio::test]
async fn a_withdrawn_rule_stays_withdrawn() {
    let (sandbox, site, _) = with_failures("a!").await;
    let save = async |path: &str, revision: &str, note: &str| {
        let rule = [("project", "p"), ("ticket", "QA-1"), ("tests", "a")];
        site.submit(path, &[&rule[..], &[("revision", revision), ("note", note)]].concat()).await
    };
    tokio::join!(save("/known-issues/new", "0", ""), save("/known-issues/new", "0", ""));
    assert_eq!(lines(&site.api("/known-issues").await["items"], "id"), ["1"]);

    let saved = save("/known-issues/1", "1", "theirs").await;
    assert_eq!(saved.texts("[role=status]"), ["The rule is saved."]);
    let withdrawn = site.submit("/known-issues/1", &[("revision", "1"), ("back-to", "0")]).await;
    assert!(withdrawn.says("It is withdrawn") && withdrawn.values("[name=note]") == ["theirs"]);
    assert_eq!(save("/known-issues/1", "2", "late").await.status, 422);
    assert!(save("/known-issues/1", "3", "late").await.says("It is withdrawn"));
    assert_eq!(tickets(&sandbox).await, ["[]"]);

    site.submit("/known-issues/1", &[("revision", "4"), ("back-to", "2")]).await;
    assert_eq!(tickets(&sandbox).await, ["[QA-1]"]);
}

#[tokio::test]
async fn a_rule_takes_the_spellings_that_search_takes() {
    let sandbox = Sandbox::new().await;
    let report = junit_failing_with("OSError: 17 blocks lost", "test_x! test_y[1]!");
    sandbox.write("r.xml", report.replace("tests.t.T", "test.test_linalg.TestLinalgCUDA"));
    for branch in ["main", "release/2.9", "release/2.8"] {
        let at = days_ago(1).to_rfc3339();
        sandbox
            .ok(&format!("import r.xml --project p --target gfx942 --branch {branch} --at {at}"))
            .await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (fields, open) in [
        (r#""tests": "TestLinalgCUDA.test_x""#, 3),
        (r#""tests": "TestLinalg.test_x""#, 3),
        (r#""tests": "test/test_linalg.py""#, 6),
        (r#""tests": "python test/test_linalg.py TestLinalgCUDA.test_y""#, 3),
        (r#""tests": "test_x", "targets": ["all"], "os": "both""#, 3),
        (r#""tests": "test_x", "branches": "main, release/2.9""#, 2),
        (r#""message": "E   OSError: 17 blocks lost""#, 3),
    ] {
        let body = format!(r#"{{"project": "p", {fields}}}"#);
        let answer = site.call("POST /api/v1/known-issues/new?dry_run=true", &[], body).await;
        let answer: serde_json::Value = answer.json().await.unwrap();
        assert_eq!(answer["catches"][0]["open"], open, "{fields}: {answer}");
    }
}

#[tokio::test]
async fn a_merge_carries_the_assignee_and_the_snooze_over() {
    let (_sandbox, site, causes) = with_failures("a! b!").await;
    site.submit("/inbox", &[("id", &causes[1]), ("assignee", "qa"), ("snooze", "2999-01-01")])
        .await;
    let merged = site.submit(&format!("/causes/{}", causes[0]), &[("merge", &causes[1])]).await;
    assert!(merged.says("Assignee qa") && merged.says("Snoozed until 2999-01-01"));
    assert!(merged.texts("[role=status]")[0].contains("now counts under this one"));
    assert!(merged.links("a").iter().all(|link| !link.contains("did=")));
}

#[tokio::test]
async fn a_page_past_the_end_is_the_last_and_a_mistyped_ticket_is_told_beside_its_field() {
    let tests: String =
        ('a'..='h').flat_map(|a| ('m'..='p').map(move |b| format!("x{a}{b}! "))).collect();
    let (_sandbox, site, _) = with_failures(&tests).await;
    let last = site.page("/inbox?page=99").await;
    assert_eq!(last.texts(".pager span"), ["31–32 of 32 causes"]);
    assert_eq!(site.page("/runs?page=7").await.texts("tbody tr").len(), 1);

    let skip = site.page("/tests/1/skip?ticket=ROCM25").await;
    assert!(skip.texts(".for-ticket .problem")[0].contains("is no ticket"));
    assert!(skip.values("[name=ticket]") == ["ROCM25"] && skip.says("--deselect"));
}

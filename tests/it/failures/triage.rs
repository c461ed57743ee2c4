//! Causes, known issues and the inbox.

use gfxtriage::internal::{
    git_history,
    world::{self, Repo, Run},
};

use crate::{
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{days_ago, junit, junit_failing_with},
        lines,
        site::Site,
    },
};

const NO_KERNEL: &str = "RuntimeError: HIPBLAS_STATUS_NOT_SUPPORTED when calling gemm on 17 items";

async fn inbox(site: &Site) -> Vec<String> {
    site.page("/inbox").await.texts("a.cause")
}

async fn causes(sandbox: &Sandbox) -> Vec<String> {
    lines(&sandbox.json("failures --project p").await, "cause")
}

async fn tickets(sandbox: &Sandbox) -> Vec<String> {
    lines(&sandbox.json("failures --project p").await, "target tickets")
}

#[tokio::test]
async fn a_known_issue_holds_for_new_failures_is_offered_for_a_new_target_and_can_be_undone() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 5, junit_failing_with(NO_KERNEL, "a! b")).await;
    let (site, cause) = (Site::start(&sandbox, "serve").await, causes(&sandbox).await.remove(0));
    site.submit("/inbox", &[("id", &cause), ("ticket", "rocm-100")]).await;
    sandbox.import("gfx942", 4, junit_failing_with(&NO_KERNEL.replace("17", "99"), "a! b!")).await;
    assert_eq!(inbox(&site).await, [""; 0]);

    sandbox.import("gfx950", 4, junit_failing_with(NO_KERNEL, "a! b")).await;
    site.page("/inbox").await.row(&["Known on other targets as ROCM-100", "Extend it to gfx950"]);
    site.submit("/inbox", &[("extend", &format!("{cause} ROCM-100"))]).await;
    assert_eq!(
        tickets(&sandbox).await,
        ["gfx942 [ROCM-100]", "gfx942 [ROCM-100]", "gfx950 [ROCM-100]"]
    );

    site.submit("/known-issues/1", &[("revision", "2"), ("back-to", "1")]).await;
    assert_eq!(tickets(&sandbox).await, ["gfx942 [ROCM-100]", "gfx942 [ROCM-100]", "gfx950 []"]);
    let page = site.submit("/known-issues/1", &[("revision", "3"), ("back-to", "0")]).await;
    assert_eq!(page.texts("#history li").len(), 4);
    assert_eq!(tickets(&sandbox).await, ["gfx942 []", "gfx942 []", "gfx950 []"]);
}

#[tokio::test]
async fn a_rule_is_previewed_and_checked_and_two_editors_lose_nothing() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("conv_a! conv_b! pool!")).await;
    let site = Site::start(&sandbox, "serve").await;
    let submit = async |path: &str, more: &[(&str, &str)]| {
        site.submit(
            path,
            &[more, &[("project", "p"), ("ticket", "QA-1"), ("revision", "1")]].concat(),
        )
        .await
    };
    for (field, value) in [
        ("tests", "^conv.*a$"),
        ("tests", "**"),
        ("targets", "gfx77"),
        ("ticket", "soon"),
        ("message", ""),
    ] {
        let page = submit("/known-issues/new", &[(field, value), ("note", "kept")]).await;
        assert_eq!(
            (
                page.status,
                page.texts(&format!(".for-{field} .problem")).len(),
                page.texts("[value=kept]").len()
            ),
            (422, 1, 1),
            "{field}"
        );
    }
    submit("/known-issues/new", &[("tests", "conv_a")]).await;
    let preview = site.page("/known-issues/new?project=p&tests=T::conv*").await;
    assert!(preview.row(&["gfx942"]).ends_with("1 QA-1") && preview.says("It spans 2 causes"));

    submit("/known-issues/1", &[("tests", "conv*")]).await;
    let late = submit("/known-issues/1", &[("message", "POOL broke")]).await;
    assert!(
        late.status == 422
            && late.says("Someone changed this rule")
            && late.texts("[value='POOL broke'], [name=revision][value='2']").len() > 1
    );
    assert_eq!(tickets(&sandbox).await, ["gfx942 [QA-1]", "gfx942 [QA-1]", "gfx942 []"]);

    let cause = causes(&sandbox).await.remove(2);
    let (first, second) = (
        [("id", &*cause), ("assignee", "qa"), ("note", "one")],
        [("id", &*cause), ("snooze", "2999-01-01"), ("note", "two")],
    );
    tokio::join!(site.submit("/inbox", &first), site.submit("/inbox", &second));
    assert_eq!(inbox(&site).await, [""; 0]);
    let decisions = site.page(&format!("/causes/{cause}")).await.texts("#decisions").remove(0);
    assert!(
        ["Assignee qa", "until 2999-01-01", "noted one", "noted two"]
            .iter()
            .all(|part| decisions.contains(part)),
        "{decisions}"
    );
}

#[tokio::test]
async fn a_person_merges_near_causes_and_splits_them_again() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit_failing_with(NO_KERNEL, "a!")).await;
    sandbox
        .import("gfx950", 1, junit_failing_with(&NO_KERNEL.replace("gemm", "gemm_batched"), "a!"))
        .await;
    let (site, ids) = (Site::start(&sandbox, "serve").await, causes(&sandbox).await);
    let page = format!("/causes/{}", ids[0]);
    assert!(site.page(&page).await.texts("#near li")[0].contains("gemm_batched"));
    site.submit("/known-issues/new", &[("project", "p"), ("ticket", "QA-1"), ("cause", &ids[0])])
        .await;
    site.submit(&page, &[("merge", &ids[1])]).await;
    sandbox
        .import("gfx950", 0, junit_failing_with(&NO_KERNEL.replace("gemm", "gemm_batched"), "a!"))
        .await;
    assert_eq!((causes(&sandbox).await, inbox(&site).await.len()), (vec![ids[0].clone(); 2], 0));
    site.submit(&page, &[("split", &ids[1])]).await;
    assert_eq!((causes(&sandbox).await, inbox(&site).await.len()), (ids, 1));
}

#[tokio::test]
async fn a_new_version_of_the_algorithm_keeps_rules_notes_and_links() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 2, junit("a! b!")).await;
    let (site, ids) = (Site::start(&sandbox, "serve --no-worker").await, causes(&sandbox).await);
    // As if an earlier version had taken the two for one cause.
    let earlier = "INSERT INTO cause VALUES (7, 0, 'Old', false); UPDATE failure SET cause_id = 7; UPDATE sighting SET cause_id = 7;
        UPDATE open_failure SET cause_id = 7, own_cause_id = 7; DELETE FROM cause WHERE id <> 7";
    sqlx::raw_sql(earlier).execute(&mut sandbox.connect().await).await.unwrap();
    site.submit("/causes/7", &[("ticket", "QA-1"), ("assignee", "qa"), ("note", "old note")]).await;

    sandbox.import("gfx942", 1, junit("a! b!")).await;
    assert_eq!(
        (causes(&sandbox).await, tickets(&sandbox).await),
        (ids, vec!["gfx942 [QA-1]".to_owned(); 2])
    );
    let page = site.page("/causes/7").await;
    assert!(page.says("broke") && page.says("Assignee qa") && page.says("old note"));
}

#[tokio::test]
async fn each_part_of_a_split_cause_keeps_what_people_said_of_the_whole() {
    let sandbox = Sandbox::new().await;
    let wrapper = "Exception: Caused by sample input at index 0";
    let case = |(name, error): (&str, &str)| {
        let trace = format!(
            "E   {error}\n\nThe above exception was the direct cause of the following exception:\nE   {wrapper}"
        );
        format!(
            r#"<testcase classname="S" name="{name}"><failure message="{wrapper}">{trace}</failure></testcase>"#
        )
    };
    let cases = [("a", "OSError: full"), ("b", "KeyError: solver")].map(case).concat();
    sandbox.import("gfx942", 2, format!("<testsuite>{cases}</testsuite>")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    // As the first release stored them.
    let earlier = format!(
        "INSERT INTO cause VALUES (7, 1, 'Caused by sample input', false); UPDATE failure SET cause_id = 7;
        UPDATE sighting SET cause_id = 7; UPDATE open_failure SET cause_id = 7, own_cause_id = 7;
        DELETE FROM cause WHERE id <> 7; UPDATE message SET text = '{wrapper}'"
    );
    sqlx::raw_sql(sqlx::AssertSqlSafe(earlier))
        .execute(&mut sandbox.connect().await)
        .await
        .unwrap();
    site.submit("/causes/7", &[("assignee", "qa"), ("note", "old note")]).await;
    let by_title =
        [("project", "p"), ("revision", "0"), ("ticket", "QA-2"), ("message", "sample input")];
    site.submit("/known-issues/new", &by_title).await;

    let failures = sandbox.json("failures --project p").await;
    assert_eq!(lines(&failures, "tickets"), ["[QA-2]"; 2]);
    for (id, title) in lines(&failures, "cause").iter().zip(["OSError: full", "KeyError: solver"]) {
        let page = site.page(&format!("/causes/{id}")).await;
        assert!(
            page.texts("h1")[0].contains(title)
                && page.says("Assignee qa")
                && page.says("old note")
        );
    }
    assert!(site.page("/known-issues/1").await.says("It now spans several causes"));
}

#[tokio::test]
async fn a_cause_says_where_it_began_and_whether_it_follows_a_runner() {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    let commits: Vec<_> = (1..=12)
        .rev()
        .map(|days| {
            commit(
                "main",
                days,
                &format!("Change (#{days})"),
                if days == 4 { "tests/t.py" } else { "README" },
                &days.to_string(),
            )
        })
        .collect();
    let shas = git_history::commit_all(&origin, &commits).unwrap();
    let run = |days: i64, label: &str, version: &str, runner: &str, tests: &str| {
        let mut run = Run::new("ci", "main", &shas[12 - days as usize], days_ago(days));
        run.add_job(&format!("test rocm{version}"), label).runner = runner.into();
        run.add_artifact("test-reports", world::zip([("r.xml", junit(tests))]).unwrap());
        run
    };
    let mut runs = vec![
        run(8, "mi300", "7.1", "a", "new"),
        run(3, "mi300", "7.2", "a", "new!"),
        run(5, "mi355", "7.1", "b", "new"),
        run(2, "mi355", "7.1", "b", "new!"),
        run(2, "rx9070", "7.1", "c", "new"),
    ];
    runs.extend((1..=11).map(|days| {
        if days % 2 == 1 {
            run(days, "mi210", "7.1", "sick", "ecc!")
        } else {
            run(days, "mi210", "7.1", "well", "ecc")
        }
    }));
    let _github = sandbox
        .github(vec![Repo { runs, ..Repo::new("acme/p", &git_history::clone_url(&origin)) }])
        .await;
    sandbox.ok("sync --repo acme/p").await;

    let inbox = Site::start(&sandbox, "serve").await;
    let (site, page) = (&inbox, inbox.page("/inbox").await);
    page.row(&["ecc broke", "flaky, 6 of 11 runs", "follows runner sick"]);
    page.row(&["new broke", "CDNA only"]);
    let onset = site.page(&page.links("a.cause")[0]).await.texts(".onset li");
    assert!(onset[0].contains("on gfx950") && onset[1].contains("on gfx942"), "{onset:?}");
    assert_eq!(
        onset[2..],
        [
            "Also changed ROCm went from 7.1 to 7.2 on gfx942.",
            "PR #4 Change (#4) touches the test's file",
            "PR #3 Change (#3)"
        ]
    );
    let runners = site.page("/runners/mi210").await.texts("#runners tbody tr");
    assert!(runners.iter().any(|row| row.starts_with("sick 6 ")), "{runners:?}");
}

#[tokio::test]
async fn search_takes_whatever_is_pasted_and_compare_takes_any_two_runs() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 2, junit("test_trace_on test_trace_off! test_other test_gone")).await;
    sandbox.import("gfx950", 1, junit("test_trace_on! test_trace_off! test_other")).await;
    let site = Site::start(&sandbox, "serve").await;
    let search = async |text: &str, selector| site.search("/search", text).await.texts(selector);
    for text in [
        "T.test_other",
        "jax/tests/t.py::T::test_other",
        "A=1 python tests/t.py T.test_other",
        "TEST_OTH",
    ] {
        assert_eq!(search(text, "#tests b").await, ["test_other"], "{text}");
    }
    assert_eq!(search("test_trace*", "#tests b").await, ["test_trace_off", "test_trace_on"]);
    assert_eq!(search("%", "#tests b").await, [""; 0]);
    assert_eq!(
        search("trace_on broke", "#causes code").await,
        ["RuntimeError: test_trace_on broke"]
    );
    assert_eq!(search("rocm-25581", "#tickets li").await, ["ROCM-25581"]);

    let page = site.page("/compare?a=1&b=2").await;
    assert_eq!(page.texts(".tiles strong"), ["1", "0", "1", "0", "0", "1", "0"]);
    page.row(&["test_trace_on", "passed", "failed"]);
}

#[tokio::test]
async fn runs_of_other_files_compare_and_a_preview_says_when_it_stops_counting() {
    let sandbox = Sandbox::new().await;
    let many: String = (0..1001).map(|number| format!("t{number}! ")).collect();
    sandbox.import("gfx942", 1, junit_failing_with(NO_KERNEL, &(many + "ok left-"))).await;
    let other = junit_failing_with(NO_KERNEL, "a b! c d-").replace("tests.t.T", "tests.u.U");
    sandbox.import("gfx950", 1, other).await;
    let site = Site::start(&sandbox, "serve").await;
    let page = site.page("/compare?a=1&b=2").await;
    assert_eq!(page.texts(".tiles strong"), ["0", "0", "0", "1", "1,001", "1", "2"]);

    let preview = site.page("/known-issues/new?project=p&message=HIPBLAS").await;
    preview.row(&["gfx942", "at least 1,000"]);
    assert!(!preview.row(&["gfx950"]).contains("at least"));
}

//! Working with skips, on the pages and from a repository's own CI.

use crate::support::{Sandbox, fixtures::junit, lines, site::Site};

async fn site_with_skips() -> (Sandbox, Site) {
    let sandbox = Sandbox::new().await;
    sandbox.write("r.xml", junit("fit! fit_large slow! other!"));
    sandbox.write(
        "s.ini",
        "# =SUM(1) ROCM-25581\n--deselect tests/t.py::T::slow\n\n--deselect tests/t.py::T::sl\n",
    );
    sandbox.ok("import r.xml --project p --target gfx942").await;
    sandbox.ok("skips import s.ini --project p").await;
    let site = Site::start(&sandbox, "serve").await;
    (sandbox, site)
}

#[tokio::test]
async fn a_list_that_readers_share_shows_another_process_s_write_once_it_is_committed() {
    let (sandbox, site) = site_with_skips().await;
    let mut db = sandbox.connect().await;
    let unowned = async || site.page("/skips?owner=nobody").await.texts("a.test").len();
    sqlx::raw_sql("BEGIN; UPDATE skip SET owner = 'qa' WHERE id = 1")
        .execute(&mut db)
        .await
        .unwrap();
    // With a later write ended, the commit changes only the snapshot's list of open transactions.
    sqlx::raw_sql("SELECT pg_current_xact_id()")
        .execute(&mut sandbox.connect().await)
        .await
        .unwrap();
    assert_eq!([unowned().await, unowned().await], [2, 2]);
    sqlx::raw_sql("COMMIT").execute(&mut db).await.unwrap();
    assert_eq!(unowned().await, 1);
}

#[tokio::test]
async fn people_s_edits_apply_to_many_and_outlast_a_new_import() {
    let (sandbox, site) = site_with_skips().await;
    assert!(
        site.page("/skips/2").await.texts("#tickets li")[0]
            .starts_with("ROCM-25581 suggested by another skip")
    );
    let refused = site.submit("/skips", &[("id", "1"), ("ticket", "soon"), ("owner", "qa")]).await;
    assert_eq!(refused.status, 422);
    assert_eq!(refused.texts(".for-ticket .problem").len(), 1);
    assert_eq!(refused.texts("[value=qa], [name=id][checked]").len(), 2);
    let none_ticked = site.submit("/skips", &[("owner", "qa")]).await;
    assert_eq!(none_ticked.texts(".problem"), ["Tick the skips to change first."]);

    site.submit(
        "/skips",
        &[
            ("id", "1"),
            ("id", "2"),
            ("ticket", "https://x.test/browse/qa-7"),
            ("owner", "qa"),
            ("revisit", "2020-01-31"),
        ],
    )
    .await;
    site.submit("/skips/1", &[("do", "unlink"), ("ticket", "ROCM-25581")]).await;
    site.submit("/skips/2", &[("do", "clear-revisit")]).await;
    sandbox.ok("skips import s.ini --project p").await;
    assert_eq!(
        lines(&sandbox.json("skips list --project p").await, "owner tickets findings"),
        ["qa [QA-7] [ineffective,overdue,redundant]", "qa [QA-7] [ineffective]"]
    );
    for (filter, count) in [
        ("finding=overdue", 1),
        ("ticket=qa-7&owner=qa", 2),
        ("owner=nobody", 0),
        ("target=gfx942&age=not+known", 2),
        ("target=cuda", 0),
        ("q=sum", 1),
    ] {
        assert_eq!(
            site.page(&format!("/skips?{filter}")).await.texts("a.test").len(),
            count,
            "{filter}"
        );
    }
    let csv = site.text("/skips.csv?finding=overdue").await;
    assert!(csv.lines().count() == 2 && csv.contains(",'=SUM(1) ROCM-25581,"), "{csv}");
    let foreign = site
        .client()
        .post(format!("{}/skips/1", site.url))
        .header("origin", "http://other.test")
        .body("note=x")
        .send()
        .await
        .unwrap();
    assert_eq!(foreign.status(), 403);
}

#[tokio::test]
async fn a_proposed_skip_tells_what_else_it_would_hide() {
    let (sandbox, site) = site_with_skips().await;
    let id = &sandbox.json("failures --project p").await[0]["test_id"];
    let page = site.page(&format!("/tests/{id}/skip?ticket=swdev-500002")).await;
    assert_eq!(
        page.texts(".entry pre"),
        ["# SWDEV-500002: RuntimeError: fit broke --deselect tests/t.py::T::fit"]
    );
    assert_eq!(page.texts("a.test b"), ["fit_large"]);
}

#[tokio::test]
async fn a_scan_can_guard_a_repository() {
    let sandbox = Sandbox::without_database();
    sandbox
        .write("repo/a,b.py", "skip_tests = {'common': {'nn': [\n  'test_a'\n  'test_b',\n]}}\n");
    sandbox.ok("skips scan repo --deny unread,dead").await;
    let denied = sandbox.run("skips scan repo --deny malformed --format github").await;
    assert_eq!((denied.code, denied.stdout.lines().count()), (Some(1), 1));
    assert!(
        denied.stdout.starts_with("::error file=a%2Cb.py,line=2,title=Skip is malformed::"),
        "{}",
        denied.stdout
    );
    assert_eq!(sandbox.run("skips scan repo --deny wrong").await.code, Some(2));

    sandbox.write("repo/broken.py", "\nskip_tests = {'common': [[}\n");
    let partial = sandbox.ok("skips scan repo").await;
    assert!(
        partial.stdout.contains("test_atest_b") && partial.stderr.contains("broken.py: line 2"),
        "{}",
        partial.stderr
    );
}

#[tokio::test]
async fn a_skip_is_found_by_any_test_that_it_covers() {
    let (_sandbox, site) = site_with_skips().await;
    assert_eq!(site.search("/skips", "T::slow").await.texts("a.test b"), ["slow", "sl"]);
    let links = site.search("/search", "T::slow").await.links("#skips ~ * a.test");
    assert_eq!(links, ["/skips/2", "/skips/1"]);
}

#[tokio::test]
async fn all_that_fit_the_filters_can_be_changed_at_once() {
    let sandbox = Sandbox::new().await;
    let option =
        |number: usize| format!("--deselect t.py::{}_{number:03}\n", ["even", "odd"][number % 2]);
    sandbox.write("s.ini", String::from_iter((0..300).map(option)));
    sandbox.ok("skips import s.ini --project p").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;

    let page = site.page("/skips?q=even").await;
    assert!(page.texts("a.test").len() < 150 && page.says("All 150 that fit the filters"));
    let all = &page.values("[name=all]")[0];
    assert!(site.submit("/skips?q=even", &[("all", all), ("owner", "qa")]).await.says("150 skips"));
    let mut owned = lines(&sandbox.json("skips list --project p").await, "pattern owner");
    owned.retain(|line| line.ends_with(" qa"));
    assert!(owned.len() == 150 && owned.iter().all(|line| line.contains("even")), "{owned:?}");

    let ages = site.page("/skips?owner=qa").await.texts("a[href*='age=not']");
    assert!(ages[0].ends_with("150"), "{ages:?}");
}

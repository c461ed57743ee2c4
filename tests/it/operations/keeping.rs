//! Retention, backups, migrations and the view for people's own queries.

use crate::{
    ci::sync::SYNC,
    results::pages::crawl,
    reviews::weekly::week_of,
    support::{
        Sandbox,
        fixtures::{days_ago, junit, repo_with, run_with},
        lines, old_schemas,
        site::Site,
    },
};

#[tokio::test]
async fn retention_keeps_first_dates_decisions_and_closed_reviews() {
    let mut sandbox = Sandbox::new().await;
    let mut runs: Vec<_> =
        [(90, "a"), (80, "a"), (70, "a!"), (60, "a! old"), (50, "a!"), (10, "a!")]
            .map(|(days, tests)| run_with(days, tests))
            .into();
    runs.push(gfxtriage::internal::world::Run {
        event: "pull_request".into(),
        ..run_with(12, "a!")
    });
    let _github = sandbox.github(vec![repo_with(runs)]).await;
    let sync = format!("{SYNC} --since {}", days_ago(100).date_naive());
    sandbox.ok(&sync).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let review = format!("/reviews/{}", week_of(8));
    site.submit(
        "/known-issues/new",
        &[("project", "lib"), ("ticket", "ROCM-11111"), ("tests", "a")],
    )
    .await;
    site.submit(&review, &[("do", "close")]).await;
    let kept = async || (sandbox.json("failures --project lib").await, site.text(&review).await);
    let before = kept().await;

    sandbox.fails("prune", &["retention is off"]).await;
    sandbox.write("gfxtriage.toml", "[retention]\ndays = 30\npull_days = 7");
    assert_eq!(sandbox.json("prune --dry-run").await["runs"], 4);
    sandbox.ok(&sync).await;
    sandbox.ok(&sync).await;
    assert_eq!(
        lines(&sandbox.json("runs list").await, "commit"),
        [10, 70, 80].map(|days| format!("{days:040}"))
    );
    assert_eq!(kept().await, before);
    let rows: Vec<(String, String)> = sqlx::query_as(
        "SELECT project || ' ' || target || ' ' || test, outcome FROM result ORDER BY ran_at",
    )
    .fetch_all(&mut sandbox.connect().await)
    .await
    .unwrap();
    assert_eq!(
        rows,
        ["passed", "failed", "failed"]
            .map(|outcome| ("lib gfx942 T::a".to_owned(), outcome.to_owned()))
    );
    crawl(&site, |_, _| {}).await;
}

#[tokio::test]
async fn the_demo_with_its_edits_survives_a_backup_and_each_migration() {
    let mut sandbox = Sandbox::new().await;
    let demo = Site::start(&sandbox, "demo --one-night").await;
    sandbox.use_database_of(&demo).await;
    demo.submit(
        "/skips/1",
        &[("owner", "QA"), ("note", "a\ttab, a \\ and\na line"), ("ticket", "ROCM-25581")],
    )
    .await;
    demo.submit("/pulls/ROCm/pytorch/3869", &[("branch", "release/2.13")]).await;
    let review = format!("/reviews/{}", week_of(1));
    demo.submit(&review, &[("decision", "Meet weekly"), ("owner", "QA")]).await;
    demo.submit(&review, &[("do", "close")]).await;
    demo.call("POST /api/v1/uploads?project=jax&target=gfx942", &[], junit("a!")).await;
    let source = Site::start(&sandbox, "serve --no-worker").await;
    sandbox.ok("backup all.zip").await;
    let file = sandbox.path("all.zip").display().to_string();

    let private = Sandbox::without_database();
    let bytes = std::fs::read(&file).unwrap();
    private.write("cut.zip", &bytes[..bytes.len() / 2]);
    private.fails("restore cut.zip", &["cut off"]).await;
    private.ok(&format!("restore {file}")).await;
    private.fails(&format!("restore {file}"), &["not empty"]).await;
    let restored = Site::start(&private, "serve --no-worker").await;
    let clock =
        regex::Regex::new(r"just now|\d+ (min|h|days) ago|as of [\d :-]+|127.0.0.1:\d+").unwrap();
    let mut pages = Vec::new();
    crawl(&source, |path, page| pages.push((path.to_owned(), page.texts("main")))).await;
    for (path, text) in pages
        .into_iter()
        .filter(|(path, _)| !path.starts_with("/status") && !path.starts_with("/audit"))
    {
        assert_eq!(
            clock.replace_all(&restored.page(&path).await.texts("main")[0], ""),
            clock.replace_all(&text[0], ""),
            "{path}"
        );
    }
    assert!(restored.page(&review).await.says("Meet weekly"));
    private.import("gfx942", 1, junit("a")).await;

    each_migration_keeps_the_rows(&sandbox, &demo).await;
    demo.stop().await;
}

/// Fills the schema before each migration with the demo's rows, as far as it has room for them.
async fn each_migration_keeps_the_rows(sandbox: &Sandbox, demo: &Site) {
    let migrations = sqlx::migrate!();
    let mut versions: Vec<i64> = migrations.iter().map(|migration| migration.version).collect();
    versions.pop();
    for version in versions {
        let old = Sandbox::new().await;
        let mut db = old.connect().await;
        migrations.run_to(version, &mut db).await.unwrap();
        let mut source = sandbox.connect_to_demo(demo).await;
        let tables = old_schemas::copy_rows(&mut source, &mut db).await;
        if version == 1 {
            // That schema has no workflow runs and no jobs for these to name.
            let unlink = "UPDATE run SET workflow_run_id = NULL; UPDATE report SET job_id = NULL";
            sqlx::raw_sql(unlink).execute(&mut db).await.unwrap();
        }
        let mut before = Vec::new();
        for table in &tables {
            before.push(table.fingerprint(&mut db).await);
        }
        let open = "failures --project pytorch";
        assert_eq!(
            lines(&old.json(open).await, "test target state"),
            lines(&sandbox.json(open).await, "test target state"),
            "from {version}"
        );
        // A new connection, since the old one has prepared its queries for the old tables.
        let mut db = old.connect().await;
        old_schemas::show_as(&mut db, version).await;
        for (table, before) in tables.iter().zip(before) {
            assert_eq!(table.fingerprint(&mut db).await, before, "{} from {version}", table.name);
        }
    }
}

#[tokio::test]
async fn a_newer_schema_is_refused() {
    let sandbox = Sandbox::new().await;
    sandbox.ok("runs list").await;
    sqlx::query("INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)")
        .execute(&mut sandbox.connect().await)
        .await
        .unwrap();
    sandbox.fails("runs list", &["made by a newer gfxtriage"]).await;
}

//! The figures that the database keeps between reviews.

use super::weekly::{titles, week_of};
use crate::support::{Sandbox, fixtures::junit, site::Site, wait_until};

#[tokio::test]
async fn one_project_s_review_does_not_get_what_was_kept_for_another() {
    let sandbox = Sandbox::new().await;
    for day in 4..=23 {
        // In the order a b b a, both have as many runs, and their ids add up to the same.
        let order = if day % 2 == 0 { ["a", "b"] } else { ["b", "a"] };
        for project in order {
            let flickers = project == "a" && [17, 19, 20, 22].contains(&day);
            sandbox.write("r.xml", junit(if flickers { "moody!" } else { "moody" }));
            let place = format!("--project {project} --target gfx942 --at 2025-11-{day:02}");
            sandbox.ok(&format!("import r.xml {place}")).await;
        }
    }
    let of_a = titles(&sandbox, "2025-W47 --project a", "flakier").await;
    assert_eq!(of_a, ["`tests/t.py::T::moody`"]);
    let of_b = titles(&sandbox, "2025-W47 --project b", "flakier").await;
    assert!(of_b.is_empty(), "{of_b:?}");
}

#[tokio::test]
async fn old_figures_are_forgotten_without_a_source_to_poll() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("a")).await;
    let mut db = sandbox.connect().await;
    let seed = "INSERT INTO memo (key, value, made_at)
        VALUES (1, 'old', now() - interval '15 days'), (2, 'recent', now() - interval '13 days')";
    sqlx::query(seed).execute(&mut db).await.unwrap();

    sandbox.ok("review").await;
    let left = sqlx::query_scalar("SELECT value FROM memo WHERE key IN (1, 2)");
    let left: Vec<String> = left.fetch_all(&mut db).await.unwrap();
    assert_eq!(left, ["recent"]);
}

#[tokio::test]
async fn a_large_week_that_was_never_worked_out_says_so_at_once_and_then_shows() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 14, junit("a")).await;
    sandbox.import("gfx942", 7, junit("a!")).await;
    sandbox.sql("UPDATE run SET passed = 5000000").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let path = format!("/reviews/{}", week_of(1));
    let first = site.call(&format!("GET {path}"), &[], "").await;
    assert_eq!((first.status().as_u16(), &first.headers()["refresh"]), (202, &2.into()));
    assert!(first.text().await.unwrap().contains("is being prepared"));
    wait_until("the review shows", async || site.get(&path).await.says("a broke")).await;
    assert_eq!(site.get(&path).await.status, 200);
}

//! What the status page and the audit trail tell.

use gfxtriage::internal::world::{Pull, Repo};
use serde_json::json;

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit, repo_with, run_with, zipped},
    site::Site,
};

#[tokio::test]
async fn imports_and_uploads_have_an_age_and_their_faults_are_listed() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 3, junit("a b").replace("</testsuite></testsuites>", "")).await;
    let damaged = zipped("a")[..40].to_vec();
    sandbox.write("broken.zip", &damaged);
    sandbox.fails("import broken.zip --project p --target gfx950", &["broken.zip"]).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let refused = site.call("POST /api/v1/uploads?project=q&target=gfx90a", &[], damaged).await;
    assert_eq!(refused.status(), 422);

    let page = site.page("/status").await;
    assert_eq!(page.texts("#imports tbody tr"), ["p gfx942 just now 3 days ago 1"]);
    page.row(&["r.xml of p on gfx942", "cut off"]);
    page.row(&["an import of p on gfx950", "broken.zip"]);
    page.row(&["an import of q on gfx90a", "Nothing was stored"]);
}

#[tokio::test]
async fn a_worker_that_has_stopped_is_warned_of() {
    let mut sandbox = Sandbox::new().await;
    let _github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    sandbox.ok("sync --repo acme/lib").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    assert_eq!(site.page("/status").await.texts("#stale"), [""; 0]);
    let days_later = sqlx::query("UPDATE repository SET polled_at = polled_at - interval '3 days'");
    days_later.execute(&mut sandbox.connect().await).await.unwrap();
    for path in ["/", "/status"] {
        assert!(site.page(path).await.says("No worker has polled acme/lib since"), "{path}");
    }
}

#[tokio::test]
async fn each_entry_of_the_audit_trail_is_a_sentence_with_a_link() {
    let mut sandbox = Sandbox::new().await;
    let pull = Pull { number: 24, base: "main".into(), updated_at: days_ago(1), ..Pull::default() };
    let repo = Repo { pulls: vec![pull], ..repo_with(vec![run_with(1, "a!")]) };
    let _github = sandbox.github(vec![repo]).await;
    sandbox.ok("sync --repo acme/lib").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let cause = site.page("/inbox").await.values("[name=id]").remove(0);
    let many = (0..90).map(|n| json!({"test": format!("t.py::t{n:02}"), "assignee": "qa"}));
    for (path, body) in [
        ("/pulls/acme/lib/24", json!({"action": "not-needed", "branch": "release/1"})),
        ("/reviews/2025-W50", json!({"decision": "Order a runner"})),
        ("/causes", json!({"ids": [cause], "assignee": "qa"})),
        ("/known-issues/new", json!({"project": "lib", "ticket": "QA-1", "tests": "a"})),
        ("/known-issues/1", json!({"revision": 1, "ticket": "QA-1", "tests": "b"})),
        ("/annotations/lib", many.collect()),
        ("/categories/lib", json!({"rules": "A | test: a", "revision": 0})),
        ("/categories/lib", json!({"rules": "B | test: b", "revision": 1})),
    ] {
        let answer = site.call(&format!("POST /api/v1{path}"), &[], body.to_string()).await;
        assert_eq!(answer.status(), 200, "{path}");
    }
    let page = site.page("/audit").await;
    for sentence in [
        "marked acme/lib#24 not needed on release/1.",
        "decided on “Other business” in the review of 2025-W50: Order a runner.",
        "assigned the cause “RuntimeError: a broke” to qa.",
        "changed known issue 1 for QA-1: tests from “a” to “b”.",
        "for t.py::t02, assignee set to “qa”; and those of 87 other tests.",
        "changed the category rules of lib: added “B | test: b”; removed “A | test: a”.",
    ] {
        page.row(&[sentence]);
    }
    let links = page.links("td a:not([href*='actor='])");
    assert_eq!(links.len(), page.texts("tbody tr").len());
    for link in links {
        site.page(&link).await;
    }
}

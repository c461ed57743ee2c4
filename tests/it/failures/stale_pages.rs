//! A form on a stale page does not replace what its sender has never seen.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::{Sandbox, fixtures::junit, lines, site::Site};

async fn seen_on(site: &Site, path: &str) -> String {
    site.page(path).await.values("[name=seen]").remove(0)
}

#[tokio::test]
async fn a_cause_s_assignee_and_ticket_are_replaced_only_on_a_second_try() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("a! b!")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let causes = lines(&sandbox.json("failures --project p").await, "cause");
    let page = format!("/causes/{}", causes[0]);
    let stale = seen_on(&site, &page).await;
    site.submit(&page, &[("assignee", "dev"), ("ticket", "QA-1")]).await;

    for field in [("assignee", "qa"), ("do", "unassign")] {
        let refused = site.submit(&page, &[field, ("seen", &stale)]).await;
        assert!(refused.says("assigned it to dev after this page was loaded"), "{field:?}");
    }
    let refused = site.submit(&page, &[("ticket", "QA-2"), ("seen", &stale)]).await;
    assert!(refused.says("made a known issue of QA-1"));
    assert_eq!(site.api(&page).await["assignee"], "dev");

    let same = [("assignee", "dev"), ("note", "mine"), ("seen", &stale)];
    assert_eq!(site.submit(&page, &same).await.status, 200);
    let other = [("id", &*causes[1]), ("assignee", "qa"), ("seen", &stale)];
    assert_eq!(site.submit("/inbox", &other).await.status, 200);

    let fresh = refused.values("[name=seen]").remove(0);
    site.submit(&page, &[("assignee", "qa"), ("seen", &fresh)]).await;
    assert_eq!(site.api(&page).await["assignee"], "qa");
}

#[tokio::test]
async fn a_skip_keeps_its_owner_and_only_a_ticket_that_it_has_is_unlinked() {
    let sandbox = Sandbox::new().await;
    sandbox.write("skips.ini", "[pytest]\naddopts =\n  --deselect=tests/t.py::T::a\n");
    sandbox.ok("skips import skips.ini --project p").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let id = site.page("/skips").await.values("[name=id]").remove(0);
    let stale = seen_on(&site, "/skips").await;
    assert!(
        site.submit("/skips", &[("id", &id), ("owner", "dev")]).await.says("Saved for 1 skip.")
    );

    let refused = site.submit("/skips", &[("id", &id), ("owner", "qa"), ("seen", &stale)]).await;
    assert!(refused.says("set the owner to dev after this page was loaded"));
    let refused = site.submit("/skips", &[("id", &id), ("ticket", "QA-1"), ("do", "unlink")]).await;
    assert!(refused.says("None of these skips has QA-1."));
}

#[tokio::test]
async fn neither_a_comment_nor_an_import_replaces_a_newer_annotation() {
    let sandbox = Sandbox::new().await;
    for (target, tests) in [("cuda", "a"), ("gfx942", "a-")] {
        sandbox.write("r.xml", junit(tests));
        sandbox.ok(&format!("import r.xml --project p --target {target} --commit abc")).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let page = "/parity?project=p&target=gfx942";
    let id = site.page(page).await.values("[name=id]").remove(0);
    site.submit(page, &[("id", &id), ("note", "first")]).await;
    let stale = seen_on(&site, page).await;
    let table = site.text("/parity/annotations.tsv?project=p").await;
    assert!(site.submit(page, &[("id", &id), ("note", "newer")]).await.says("Saved for 1 test."));

    let refused = site.submit(page, &[("id", &id), ("note", "mine"), ("seen", &stale)]).await;
    assert!(refused.says("changed it to “newer” after this page was loaded"));
    let other_cell = site.submit(page, &[("id", &id), ("assignee", "qa"), ("seen", &stale)]).await;
    assert_eq!(other_cell.status, 200);

    let field = "Content-Disposition: form-data; name=\"confirmed\"";
    let body = format!("--x\r\n{field}\r\n\r\n{}\r\n--x--\r\n", BASE64_STANDARD.encode(table));
    let confirmation = site
        .client()
        .post(format!("{}/parity/annotations?project=p&seen={stale}", site.url))
        .header("content-type", "multipart/form-data; boundary=x")
        .body(body);
    let answer = confirmation.send().await.unwrap().text().await.unwrap();
    assert!(answer.contains("changed the annotations after your preview"), "{answer}");
    assert!(site.page(page).await.says("qa newer"));
}

#[tokio::test]
async fn category_rules_show_the_other_s_and_can_be_saved_again() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("a")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let page = "/parity/categories?project=p";
    site.submit(page, &[("rules", "Theirs | test: a"), ("revision", "0")]).await;

    let refused = site.submit(page, &[("rules", "Mine | test: a"), ("revision", "0")]).await;
    assert_eq!(refused.texts("#theirs"), ["Theirs | test: a"]);
    let revision = refused.values("[name=revision]").remove(0);
    site.submit(page, &[("rules", "Mine | test: a"), ("revision", &revision)]).await;
    assert_eq!(site.api("/categories/p").await["rules"], "Mine | test: a");
}

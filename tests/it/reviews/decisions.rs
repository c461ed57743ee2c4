//! What a meeting decides holds, wherever and whenever it is looked at.

use super::weekly::week_of;
use crate::support::{
    Sandbox,
    fixtures::junit,
    lines,
    site::{Page, Site},
};

const FIRST: &str = "/reviews/2025-W50";
const SECOND: &str = "/reviews/2025-W51";

/// With the subject of a cause that is new in the first week.
async fn with_a_new_cause() -> (Sandbox, Site, String) {
    let sandbox = Sandbox::new().await;
    for (day, tests) in [("02", "a"), ("09", "a!")] {
        sandbox.write("r.xml", junit(tests));
        sandbox.ok(&format!("import r.xml --project p --target gfx942 --at 2025-12-{day}")).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let cause = lines(&sandbox.json("failures --project p").await, "cause").remove(0);
    (sandbox, site, format!("cause {cause}"))
}

fn decided(page: &Page) -> Vec<String> {
    let mut texts = page.texts(".decided");
    texts.sort();
    texts.dedup();
    texts
}

#[tokio::test]
async fn an_item_has_one_decision_in_every_list_and_a_stale_page_does_not_replace_it() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 0, junit("a")).await;
    sandbox.write("s.ini", "--deselect tests/t.py::T::b");
    sandbox.ok("skips import s.ini --project p").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    site.submit("/skips/1", &[("revisit", "2020-01-01")]).await;
    let review = format!("/reviews/{}", week_of(0));
    let seen = site.page(&review).await.values("[name=seen]").remove(0);
    let decide = async |owner| {
        site.submit(&review, &[("subject", "skip 1"), ("seen", &seen), ("owner", owner)]).await
    };
    let page = decide("first").await;
    let lists = page.values("[name=subject][value='skip 1']").len();
    assert!(lists >= 2);
    assert_eq!(page.texts(".decided"), vec!["Decision: owner: first"; lists]);

    let stale = decide("second").await;
    assert!(stale.status == 422 && stale.values("[name=owner]").contains(&"second".to_owned()));
    assert_eq!(decided(&stale), ["Decision: owner: first"]);
}

#[tokio::test]
async fn a_closed_week_is_closed_from_every_side() {
    let own = format!("{FIRST}?project=p");
    for (closed, other) in [(FIRST, own.as_str()), (&own, FIRST)] {
        let (_sandbox, site, subject) = with_a_new_cause().await;
        site.submit(FIRST, &[("subject", &subject), ("decision", "bisect")]).await;
        site.submit(closed, &[("do", "close")]).await;
        assert!(site.page(&own).await.says("Closed by"));
        for text in ["rewritten", ""] {
            let refused = site.submit(other, &[("subject", &subject), ("decision", text)]).await;
            assert!(refused.says("is closed"));
            assert_eq!(decided(&refused), ["Decision: bisect"]);
        }
    }
}

#[tokio::test]
async fn a_week_that_the_first_release_closed_for_all_is_closed_for_each() {
    let (sandbox, site, _) = with_a_new_cause().await;
    site.submit(FIRST, &[("do", "close")]).await;
    let drop_copies = sqlx::query("DELETE FROM review WHERE project <> ''");
    drop_copies.execute(&mut sandbox.connect().await).await.unwrap();
    let page = site.page(&format!("{FIRST}?project=p")).await;
    assert!(page.says("Closed by") && page.values("[name=subject]").is_empty());
}

#[tokio::test]
async fn an_update_and_what_is_typed_with_done_are_kept_beside_the_original() {
    let (_sandbox, site, subject) = with_a_new_cause().await;
    site.submit(FIRST, &[("subject", &subject), ("decision", "bisect"), ("owner", "qa")]).await;
    let update = [("subject", "decision 1"), ("decision", "revert it"), ("owner", "dev")];
    let page = site.submit(SECOND, &update).await;
    assert_eq!(
        decided(&page),
        ["Decided in 2025-W50: bisect · owner: qa", "Decision: revert it · owner: dev"]
    );
    assert_eq!(decided(&site.page(FIRST).await), ["Decision: bisect · owner: qa"]);

    let third = "/reviews/2025-W52";
    assert_eq!(decided(&site.page(third).await), ["Decided in 2025-W51: revert it · owner: dev"]);
    let done =
        [("subject", "decision 2"), ("decision", "reverted"), ("owner", "dev"), ("do", "done")];
    let (page, _) = tokio::join!(site.submit(third, &done), site.submit(third, &done));
    assert!(page.texts("#done + ul")[0].contains("Decision: reverted"));
    assert_eq!(decided(&site.page("/reviews/2026-W01").await), [""; 0]);
    let actions = lines(&site.api("/audit").await["items"], "action");
    assert_eq!(actions.iter().filter(|action| *action == "finished the action").count(), 1);
}

#[tokio::test]
async fn a_corrected_ticket_takes_the_place_of_the_mistyped_one_and_of_no_other() {
    let (sandbox, site, subject) = with_a_new_cause().await;
    site.submit(&format!("/{}", subject.replace(' ', "s/")), &[("ticket", "QA-1")]).await;
    for ticket in ["QA-1", "QA-22", "QA-2"] {
        site.submit(FIRST, &[("subject", &subject), ("ticket", ticket)]).await;
    }
    assert_eq!(lines(&sandbox.json("failures --project p").await, "tickets"), ["[QA-1,QA-2]"]);
}

#[tokio::test]
async fn a_double_click_records_one_action_and_one_note() {
    let (_sandbox, site, _) = with_a_new_cause().await;
    for form in [
        [("decision", "order a runner"), ("owner", "lab")],
        [("note", "power cut"), ("at", "notes")],
    ] {
        tokio::join!(site.submit(FIRST, &form), site.submit(FIRST, &form));
    }
    let page = site.page(FIRST).await;
    assert_eq!((page.texts(".decided").len(), page.texts("#notes li").len()), (1, 1));
}

#[tokio::test]
async fn a_past_week_s_parity_opens_that_week_s_figure() {
    let sandbox = Sandbox::new().await;
    for (day, on_rocm) in [("09", "a b-"), ("23", "a b")] {
        for (target, tests) in [("gfx942", on_rocm), ("cuda", "a b")] {
            sandbox.write("r.xml", junit(tests));
            let when = format!("--commit c{day} --at 2025-12-{day}");
            sandbox.ok(&format!("import r.xml --project p --target {target} {when}")).await;
        }
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let link = site.page(FIRST).await.links("#targets a").pop().unwrap();
    let parity = site.page(&link).await;
    assert!(parity.says("agrees 50.00%"));
    assert_eq!(site.page(&parity.links(".tiles a")[1]).await.texts("#tests b"), ["b"]);
}

//! Filing a ticket, and what the tickets' pages say.

use gfxtriage::internal::{
    standin::{Fault, StandIn},
    world::JiraIssue,
};

use super::trackers::{issue, with_jira};
use crate::support::{
    Sandbox,
    fixtures::{junit, junit_failing_with},
    lines,
    site::{Page, Site},
};

/// With the address of the form for its one cause.
async fn with_a_cause() -> (Sandbox, StandIn, Site, String) {
    let (sandbox, jira) = with_jira("project = 'QA'\nwrite = true\n").await;
    sandbox.import("gfx942", 1, junit("a!")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let cause = lines(&sandbox.json("failures --project p").await, "cause").remove(0);
    (sandbox, jira, site, format!("/causes/{cause}/ticket"))
}

async fn create(site: &Site, path: &str, token: &str, despite: &str) -> Page {
    let form = [("token", token), ("summary", "It broke"), ("text", "So"), ("despite", despite)];
    site.submit(path, &form).await
}

fn fault(on: &str, status: u16, is_done_anyway: bool) -> Fault {
    let body = "<html><head><title>x</title></head><h1>Gateway Time-out</h1></html>".into();
    Fault {
        on: on.into(),
        times: 1,
        status: Some(status),
        body,
        is_done_anyway,
        ..Fault::default()
    }
}

#[tokio::test]
async fn a_second_ticket_for_a_cause_is_asked_about_first() {
    let (_sandbox, jira, site, path) = with_a_cause().await;
    assert!(create(&site, &path, "first", "").await.says("The ticket is filed"));
    assert_eq!(site.page(&path).await.texts("#tickets"), ["This cause already has QA-26000"]);
    let asked = create(&site, &path, "after going back", "").await;
    assert!(asked.status == 422 && asked.says("already has QA-26000"));
    assert_eq!(jira.world().tickets.len(), 1);
    create(&site, &path, "after going back", &asked.values("[name=despite]")[0]).await;
    assert_eq!(jira.world().tickets.len(), 2);
}

#[tokio::test]
async fn a_ticket_that_jira_made_without_saying_so_is_found_and_not_made_again() {
    for is_search_down in [false, true] {
        let (sandbox, jira, site, path) = with_a_cause().await;
        jira.world().faults.push(fault("/2/issue", 504, true));
        jira.world().faults.extend(is_search_down.then(|| fault("/search", 500, false)));
        let first = create(&site, &path, "first", "").await;
        if is_search_down {
            assert!(first.says("The ticket may exist") && first.says("504 Gateway Time-out"));
            create(&site, &path, "second", "").await;
        }
        assert_eq!(jira.world().tickets.len(), 1);
        assert_eq!(lines(&sandbox.json("failures --project p").await, "tickets"), ["[QA-26000]"]);
    }
}

#[tokio::test]
async fn one_that_cannot_be_found_is_filed_again_only_on_request() {
    let (_sandbox, jira, site, path) = with_a_cause().await;
    jira.world().faults.push(fault("/2/issue", 504, false));
    create(&site, &path, "t", "").await;
    let again = create(&site, &path, "t", "").await;
    assert!(again.says("may exist") && jira.world().tickets.is_empty());
    create(&site, &path, "t", &again.values("[name=despite]")[0]).await;
    assert_eq!(jira.world().tickets.len(), 1);
}

#[tokio::test]
async fn a_tracker_s_form_gets_the_edited_text() {
    let (_sandbox, _jira, site, path) = with_a_cause().await;
    let open = async |text: &str| {
        let form = [("tracker", "Jira QA"), ("summary", "My own words"), ("text", text)];
        site.submit(&format!("{path}/form"), &form).await.links("a.primary").remove(0)
    };
    let address = open("edited").await;
    assert!(address.contains("summary=My+own+words") && address.contains("edited"), "{address}");
    let address = open(&"matrices ".repeat(999)).await;
    assert!(address.contains("matrices%0A") && address.contains("%2Fcauses%2F"), "{address}");
}

#[tokio::test]
async fn a_ticket_s_page_and_flags_say_only_what_is_known() {
    let (sandbox, jira) = with_jira("").await;
    jira.world().tickets =
        vec![JiraIssue { former_key: Some("QA-1".into()), ..issue("QB-7", None) }];
    sandbox.import("gfx942", 9, junit_failing_with("OSError: full", "a! b!")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (ticket, test) in [("QA-1", "a"), ("QA-404", "b")] {
        site.submit("/known-issues/new", &[("project", "p"), ("ticket", ticket), ("tests", test)])
            .await;
    }
    for days in 1..7 {
        sandbox.import("gfx942", days, junit("a b")).await;
    }
    sandbox.ok("sync").await;
    let tickets = site.page("/tickets").await;
    assert!(tickets.row(&["QA-1"]).contains("open but passing"));
    assert!(!tickets.row(&["QA-404"]).contains("open but passing"));
    let moved = site.page("/tickets/QB-7").await;
    assert!(moved.says("Known issue 1") && moved.says("In Progress"));
}

//! Keys, Back and double clicks, in a browser.

use gfxtriage::internal::standin::TOKEN;

use crate::support::{Sandbox, browser::Browser, fixtures::junit, lines, site::Site, wait_until};

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const CURRENT: &str = "//tr[@class='current']//a[@class='cause']";

/// An inbox of 24 causes, in a browser, with the title of each row.
async fn in_the_inbox(sandbox: &Sandbox) -> (Site, Browser, Vec<String>) {
    let tests: String = ('a'..='x').map(|letter| format!("test_{letter}! ")).collect();
    sandbox.import("gfx942", 1, junit(&tests)).await;
    let site = Site::start(sandbox, "serve --no-worker").await;
    let titles = site.page("/inbox").await.texts("a.cause");
    let browser = Browser::start().await;
    browser.emulate(1280, "light").await;
    browser.client.goto(&format!("{}/inbox", site.url)).await.unwrap();
    (site, browser, titles)
}

async fn told(browser: &Browser, words: &str) {
    browser.find(&format!("//*[@role='status' or @role='alert'][contains(., '{words}')]")).await;
    let is_loaded = async || {
        browser.client.execute("return document.readyState", vec![]).await.unwrap() == "complete"
    };
    wait_until("the page has loaded", is_loaded).await;
}

async fn is_in_view(browser: &Browser, selector: &str) -> bool {
    let script =
        "const { top, bottom } = document.querySelector(arguments[0]).getBoundingClientRect();
        return top >= 0 && bottom <= innerHeight";
    browser.client.execute(script, vec![selector.into()]).await.unwrap() == true
}

async fn with_tickets(sandbox: &Sandbox) -> Vec<String> {
    let mut all = lines(&sandbox.json("failures --project p").await, "message tickets");
    all.retain(|line| !line.ends_with("[]"));
    all
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_key_acts_on_the_highlighted_row_which_keeps_its_place() {
    let sandbox = Sandbox::new().await;
    let (_site, browser, titles) = in_the_inbox(&sandbox).await;
    browser.press(&format!("t{ESCAPE}")).await;
    browser.press(&"j".repeat(12)).await;
    browser.press("t").await;
    assert_eq!(browser.text("//output").await, format!("1 cause: “{}”", titles[12]));
    browser.press(&format!("QA-1{ENTER}")).await;
    told(&browser, "Linked to QA-1").await;
    assert_eq!(with_tickets(&sandbox).await, [format!("{} [QA-1]", titles[12])]);
    assert_eq!(browser.text(CURRENT).await, titles[13]);

    browser.press(&format!("jjjjjjnseen before{ENTER}")).await;
    told(&browser, "Noted").await;
    assert_eq!(browser.text(CURRENT).await, titles[19]);
    assert!(browser.text("//tr[@class='current']").await.contains("seen before"));
    assert!(is_in_view(&browser, ".current").await && is_in_view(&browser, "[role=status]").await);
    browser.press("u").await;
    told(&browser, "Undone").await;
    assert!(!browser.text("//tr[@class='current']").await.contains("seen before"));
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn neither_a_refused_form_nor_back_leaves_a_row_ticked() {
    let sandbox = Sandbox::new().await;
    let (_site, browser, titles) = in_the_inbox(&sandbox).await;
    browser.press(&format!("tno key{ENTER}")).await;
    told(&browser, "is no ticket").await;
    browser.press(ESCAPE).await;
    browser.press(&format!("jt\u{e009}a\u{e000}QA-1{ENTER}")).await;
    told(&browser, "Linked to QA-1").await;
    assert_eq!(with_tickets(&sandbox).await, [format!("{} [QA-1]", titles[1])]);

    browser.press(&format!("aqa{ENTER}")).await;
    told(&browser, "Assigned to qa").await;
    browser.client.back().await.unwrap();
    told(&browser, "Linked to QA-1").await;
    browser.press(ESCAPE).await;
    browser.press("jjt").await;
    let highlighted = browser.text(CURRENT).await;
    assert_eq!(browser.text("//output").await, format!("1 cause: “{highlighted}”"));
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn text_that_was_saved_or_given_up_does_not_go_to_the_next_row() {
    let sandbox = Sandbox::new().await;
    let (_site, browser, titles) = in_the_inbox(&sandbox).await;
    browser.press(&format!("tQA-1{ENTER}")).await;
    told(&browser, "Linked to QA-1").await;
    browser.client.back().await.unwrap();
    browser.find("//main[not(.//*[@role='status'])]//tr[@class='current']").await;
    browser.press(&format!("{ESCAPE}jngiven up{ESCAPE}jaqa{ENTER}")).await;
    told(&browser, "Assigned to qa:").await;
    assert_eq!(with_tickets(&sandbox).await, [format!("{} [QA-1]", titles[0])]);

    let highlighted = browser.text(CURRENT).await;
    browser.click("//input[@name='note']").await;
    assert_eq!(browser.text("//output").await, format!("1 cause: “{highlighted}”"));
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_review_keeps_what_is_typed_in_its_other_forms() {
    let sandbox = Sandbox::new().await;
    let (site, browser, _) = in_the_inbox(&sandbox).await;
    let week = chrono::Utc::now().format("%G-W%V");
    browser.client.goto(&format!("{}/reviews/{week}", site.url)).await.unwrap();
    let note = "//*[@id='end']//input[@name='note']";
    browser.find(note).await.send_keys("half a note").await.unwrap();
    let business = browser.find("//*[@id='end']//input[@name='decision']").await;
    business.send_keys(&format!("Order runners{ENTER}")).await.unwrap();
    browser.find("//*[@class='decided'][contains(., 'Order runners')]").await;
    let is_kept = async || {
        browser.find(note).await.prop("value").await.unwrap().as_deref() == Some("half a note")
    };
    wait_until("the note is back", is_kept).await;

    browser.click("//summary[.='Close this review']").await;
    browser.click("//button[.='Close it']").await;
    assert!(browser.client.get_alert_text().await.unwrap().contains("is not saved"));
    browser.client.dismiss_alert().await.unwrap();
    assert!(site.api(&format!("/reviews/{week}")).await["closed_by"].is_null());
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn create_back_create_files_one_ticket() {
    let mut sandbox = Sandbox::new().await;
    let jira = sandbox.github(Vec::new()).await;
    sandbox.set("JIRA_TOKEN", TOKEN);
    let settings =
        format!("[[jira]]\nurl = '{}/jira-data-center'\nproject = 'QA'\nwrite = true", jira.url);
    sandbox.write("gfxtriage.toml", settings);
    let (_site, browser, _) = in_the_inbox(&sandbox).await;
    browser.click(CURRENT).await;
    browser.click("//a[.='File a ticket']").await;
    let create = "//button[starts-with(., 'Create it')]";
    browser.find(create).await;
    let form = browser.client.current_url().await.unwrap();
    browser.click(create).await;
    browser.find("//*[@id='decisions']//*[.='QA-26000']").await;
    browser.client.back().await.unwrap();
    browser.click(create).await;
    browser.find("//*[@id='decisions' or @id='tickets']//*[.='QA-26000']").await;
    assert_eq!(jira.world().tickets.len(), 1);

    // A browser that has not kept the form loads it anew on Back.
    browser.client.goto(form.as_str()).await.unwrap();
    browser.find("//*[@id='tickets'][contains(., 'already has')]//*[.='QA-26000']").await;
}

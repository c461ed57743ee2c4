//! The demo, as a person uses it.

use crate::support::{Sandbox, browser::Browser, fixtures::junit_failing_with, site::Site};

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn the_demo_joins_a_failure_to_its_skip_pull_request_and_ticket() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    let browser = Browser::start().await;
    browser.client.goto(&site.url).await.unwrap();
    assert!(browser.text("//header").await.contains("Sample data"));

    browser.click("//thead//a[.='gfx942']").await;
    browser.click("//select[@name='branch']/option[.='rocm-jaxlib-v0.9.1']").await;
    browser.find("//select[@name='branch']/option[@selected]").await;
    let row = "//tr[.//b[.='testAutoPgle']]";
    let failure = browser.text(row).await;
    for part in ["not retested", "run_pytest_rocm.sh:", "PR #788", "ROCM-25581"] {
        assert!(failure.contains(part), "{part} is not in: {failure}");
    }
    let ticket = browser.find(&format!("{row}//a[@aria-label='ROCM-25581 in its tracker']")).await;
    assert!(ticket.attr("href").await.unwrap().unwrap().ends_with("/browse/ROCM-25581"));

    browser.click(&format!("{row}//a[contains(., 'run_pytest_rocm.sh')]")).await;
    assert!(browser.text("//*[@id='tickets']").await.contains("ROCM-25581 from the PR's title"));
    assert!(browser.text("//*[@id='findings']").await.contains("has it pending in PR #790"));
    assert!(
        browser
            .text("//tr[.//b[.='testAutoPgleWithPersistentCache']]")
            .await
            .contains("never seen to pass")
    );
    browser.click("//a[b[.='testAutoPgleWithPersistentCache']]").await;
    assert!(browser.text("//section[contains(@class, 'error')]").await.contains("on gfx"));
    assert_eq!(browser.text("//button[@data-copy]").await, "Copy");

    // The old list's entry, in another repository, did nothing and has no ticket.
    let old = "//tr[contains(., 'pytest_skips.ini')][.//b[.='testAutoPgle']]";
    assert!(browser.text(old).await.contains("test still runs"));
    browser.click(&format!("{old}//a[@class='test']")).await;
    let findings = browser.text("//*[@id='findings']").await;
    for part in [
        "test still runs",
        "ran anyway on gfx1201, gfx942, gfx950",
        "list not in use",
        "Give it a ticket",
    ] {
        assert!(findings.contains(part), "{part} is not in: {findings}");
    }
    browser.click("//button[@aria-label='Link ROCM-25581']").await;
    browser.find("//*[@id='history']/li[contains(., 'linked ROCM-25581')]").await;
    assert!(!browser.text("//*[@id='findings']").await.contains("Give it a ticket"));
    browser.find("//input[@name='revisit']").await.send_keys("01012020").await.unwrap();
    browser.click("//button[.='Save']").await;
    browser.find("//*[@id='findings']/li[contains(., 'revisit is due')]").await;
    browser.click("//*[@id='findings']//a").await;
    assert!(browser.text("//h1").await.contains("run"));
    site.stop().await;
}

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn the_demo_s_inbox_is_emptied_by_keyboard_and_stays_empty() {
    let mut sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    let browser = Browser::start().await;
    let rows =
        async || browser.client.find_all(fantoccini::Locator::Css("a.cause")).await.unwrap().len();
    browser.client.goto(&format!("{}/inbox", site.url)).await.unwrap();
    browser.press("?").await;
    assert!(browser.text("//dialog[@open]").await.contains("Link a ticket"));
    browser.press(ESCAPE).await;

    let before = rows().await;
    assert!(before > 5);
    browser.press(&format!("jjxkxtROCM-30001{ENTER}")).await;
    browser.find("//*[@role='status']").await;
    assert_eq!(rows().await, before - 2);
    browser.press(&format!("tno key{ENTER}")).await;
    assert!(browser.text("//*[@role='alert']").await.contains("is no ticket"));
    browser.press(&format!("{ESCAPE}*t\u{e009}a\u{e000}ROCM-30002{ENTER}")).await;
    browser.find("//h2[.='Nothing to triage']").await;
    browser.press(&format!("/test_trace_while_active*{ENTER}")).await;
    browser.find("//*[@id='tests']//b[.='test_trace_while_active_timing_enabled_True']").await;

    // The next run repeats a known issue, in a test that had not failed before.
    sandbox.use_database_of(&site).await;
    let message =
        "RuntimeError: HIPBLAS_STATUS_NOT_SUPPORTED when calling hipblasLtMatmulAlgoGetHeuristic";
    sandbox.write("r.xml", junit_failing_with(message, "another!"));
    sandbox.ok("import r.xml --project pytorch --target gfx942").await;
    assert!(
        site.page("/targets/gfx942?project=pytorch").await.row(&["another"]).contains("ROCM-3000")
    );
    assert!(site.page("/inbox").await.says("Nothing to triage"));

    browser.client.goto(&format!("{}/known-issues/2", site.url)).await.unwrap();
    browser.find("//input[@name='targets']").await.send_keys(" gfx77").await.unwrap();
    browser.find("//*[@id='preview'][contains(., 'no known target')]").await;
    site.stop().await;
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_broken_build_is_found_in_the_grid_and_given_a_ticket() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo").await;
    let browser = Browser::start().await;
    browser.client.goto(&site.url).await.unwrap();
    browser.click("//*[@id='nightlies']//a").await;
    let summary = browser.text("//*[@id='summary']").await;
    assert!(summary.contains("gfx90a and gfx1201 on Linux went untested"), "{summary}");
    let grid_address = browser.client.current_url().await.unwrap();
    let linux = "//*[@data-os='linux']";
    assert!(browser.text(&format!("{linux}//thead")).await.contains("the build Math Libs failed"));
    assert!(browser.text(&format!("{linux}//tr[th='rocblas']")).await.contains("new"));

    let green_row = browser.find(&format!("{linux}//tr[th='rocjpeg']")).await;
    assert!(!green_row.is_displayed().await.unwrap());
    browser.click(&format!("{linux}//summary")).await;
    assert!(green_row.is_displayed().await.unwrap());

    let build = "//tr[td//a[.='Math Libs']]";
    browser.click(&format!("{build}//a[contains(@class, 'mark')]")).await;
    assert!(browser.text("//*[@id='excerpt']/mark").await.contains("undeclared identifier"));
    browser.click("//*[@id='causes']//a").await;
    assert!(browser.text("//*[@id='components']").await.contains("It blocks 25 test suites."));
    browser
        .find("//input[@name='ticket']")
        .await
        .send_keys(&format!("ROCM-30003{ENTER}"))
        .await
        .unwrap();
    browser.find("//*[@id='decisions']//*[.='ROCM-30003']").await;

    browser.client.goto(grid_address.as_str()).await.unwrap();
    assert!(browser.text(build).await.contains("ROCM-30003"));
    browser.click("//*[@id='sign-off']/summary").await;
    let sign_off = browser.text("//*[@id='sign-off']//pre").await;
    assert!(
        sign_off.contains("The build Math Libs on Linux gfx1201: **failed** `ROCM-30003`"),
        "{sign_off}"
    );
    assert!(!site.page("/inbox").await.says("load_tile_transposed"));
    site.stop().await;
}

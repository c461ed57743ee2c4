//! The weekly review.

use chrono::{Datelike, TimeDelta, Utc};

use crate::support::{
    Sandbox,
    browser::Browser,
    fixtures::{junit, junit_failing_with},
    lines,
    site::Site,
};

const COUNTS: &str = "target new_failures still_failing fixed newly_skipped not_run";

pub fn week_of(weeks_ago: i64) -> String {
    (Utc::now() - TimeDelta::weeks(weeks_ago)).format("%G-W%V").to_string()
}

async fn import(sandbox: &Sandbox, at: &str, options: &str, report: &str) {
    sandbox.write("r.xml", report);
    sandbox.ok(&format!("import r.xml --project p --target gfx942 --at {at} {options}")).await;
}

/// The titles of one list of a review.
pub async fn titles(sandbox: &Sandbox, week: &str, key: &str) -> Vec<String> {
    let review = sandbox.json(&format!("review --week {week}")).await;
    let mut groups = review["sections"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|section| section["groups"].as_array().unwrap());
    groups
        .find(|group| group["key"] == key)
        .map(|group| lines(&group["items"], "title"))
        .unwrap_or_default()
}

#[tokio::test]
async fn a_week_s_end_is_compared_with_the_one_before_in_the_configured_zone() {
    let sandbox = Sandbox::new().await;
    import(&sandbox, "2025-11-25", "", &junit("back! old! mended hidden gone breaks woken-")).await;
    import(&sandbox, "2025-12-02", "", &junit("back old! mended! hidden gone breaks woken-")).await;
    import(&sandbox, "2025-12-09", "", &junit("back old! mended! hidden gone breaks! woken-"))
        .await;
    import(&sandbox, "2025-12-14T23:30", "", &junit("back! old! mended hidden- breaks! woken"))
        .await;
    import(&sandbox, "2025-12-02", "--variant other", &junit("old!")).await;
    let counts = async || {
        lines(&sandbox.json("review --project p --week 2025-W50").await["targets"], COUNTS)
    };
    assert_eq!(counts().await, ["gfx942 2 1 1 1 1"]);
    for (key, title) in [
        ("new", "`RuntimeError: breaks broke`"),
        ("back", "`RuntimeError: back broke`"),
        ("oldest", "`RuntimeError: old broke`"),
        ("lost", "`see SWDEV-500001`"),
        ("regained", "`see SWDEV-500001`"),
        ("absent", "`tests/t.py`"),
        ("silent", "p main gfx942 other"),
    ] {
        assert_eq!(titles(&sandbox, "2025-W50", key).await, [title]);
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let lists = site.page("/reviews/2025-W50").await.links("#targets a");
    assert_eq!(site.page(&lists[0]).await.texts("tbody b"), ["back", "breaks"]);
    assert_eq!(site.get("/reviews/2025-W54").await.status, 404);

    sandbox.write("gfxtriage.toml", "[review]\ntime_zone = 'Europe/Belgrade'");
    assert_eq!(counts().await, ["gfx942 1 2 0 0 0"]);
}

#[tokio::test]
async fn a_lost_shard_does_not_make_old_failures_new_and_only_real_flakiness_is_news() {
    let sandbox = Sandbox::new().await;
    for day in 3..=23 {
        let (moody, unlucky) = (
            if [17, 19, 20, 22].contains(&day) { "!" } else { "" },
            if [5, 18, 21].contains(&day) { "!" } else { "" },
        );
        let report = if day == 16 {
            junit("moody unlucky").replace("</testsuites>", "")
        } else {
            junit(&format!("moody{moody} unlucky{unlucky} old!"))
        };
        import(&sandbox, &format!("2025-11-{day:02}"), "", &report).await;
    }
    assert_eq!(
        lines(&sandbox.json("review --week 2025-W47").await["targets"], COUNTS),
        ["gfx942 0 1 0 0 0"]
    );
    assert_eq!(titles(&sandbox, "2025-W47", "flakier").await, ["`tests/t.py::T::moody`"]);
    assert_eq!(titles(&sandbox, "2025-W46", "incomplete").await, ["p main gfx942"]);
}

#[tokio::test]
async fn actions_carry_over_until_done_and_exports_keep_text_as_text() {
    let sandbox = Sandbox::new().await;
    import(&sandbox, "2025-12-02", "", &junit("a")).await;
    import(&sandbox, "2025-12-09", "", &junit_failing_with("=cmd|&lt;script&gt;@octocat", "a!"))
        .await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let subject = format!(
        "cause {}",
        sandbox.json("failures --project p").await[0]["cause"].as_str().unwrap()
    );
    let refused = site
        .submit(
            "/reviews/2025-W50",
            &[("subject", &subject), ("decision", "typed"), ("due", "soon")],
        )
        .await;
    assert!(refused.status == 422 && refused.html.html().contains("value=\"typed\""));
    site.submit(
        "/reviews/2025-W50",
        &[
            ("subject", &subject),
            ("decision", "+bisect <b>"),
            ("owner", "@qa"),
            ("ticket", "ROCM-11111"),
        ],
    )
    .await;
    assert_eq!(lines(&sandbox.json("failures --project p").await, "tickets"), ["[ROCM-11111]"]);

    let export = async |format: &str| {
        sandbox.ok(&format!("review --week 2025-W50 --format {format}")).await.stdout
    };
    assert!(
        export("csv").await.contains(",'+bisect <b>,'@qa,")
            && export("csv").await.contains(",'=cmd|")
    );
    assert!(
        export("md")
            .await
            .contains("**Decision:** +bisect \\<b\\> · ROCM-11111 · owner: @\u{200b}qa")
    );
    let html = export("html").await;
    assert!(
        html.contains("+bisect")
            && ["<script", "<link", "<form", " src="].iter().all(|part| !html.contains(part))
    );
    assert!(site.text("/reviews/2025-W50?format=csv").await.contains("'+bisect"));

    assert!(
        site.page("/reviews/2025-W52?project=p").await.says("It still has 1 failure, on gfx942.")
    );
    site.submit("/reviews/2025-W52", &[("subject", "decision 1"), ("do", "done")]).await;
    for (week, key, count) in [
        ("2025-W51", "actions", 1),
        ("2025-W52", "done", 1),
        ("2026-W01", "actions", 0),
        ("2026-W01", "done", 0),
    ] {
        assert_eq!(titles(&sandbox, week, key).await.len(), count, "{week} {key}");
    }
    site.submit("/reviews/2025-W50", &[("do", "close")]).await;
    assert!(
        site.submit("/reviews/2025-W50", &[("subject", &subject), ("decision", "late")])
            .await
            .says("This review is closed")
    );
}

#[tokio::test]
async fn the_summary_is_posted_once_when_it_is_due() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![crate::support::fixtures::repo_with(Vec::new())]).await;
    sandbox.set("GFXTRIAGE_CHAT_WEBHOOK", format!("{}/chat", github.url));
    let today = Utc::now().weekday();
    for (day, posts) in [(today.succ().succ(), 0), (today, 1), (today, 1)] {
        sandbox.write("gfxtriage.toml", format!("[review]\npost = '{day} 00:00'"));
        sandbox.ok("sync --repo acme/lib").await;
        assert_eq!(github.world().messages.len(), posts);
    }
    assert!(github.world().messages[0]["text"].as_str().unwrap().starts_with("Weekly review"));
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn two_meetings_on_the_demo() {
    let mut sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    sandbox.use_database_of(&site).await;
    let browser = Browser::start().await;
    let first = format!("{}/reviews/{}", site.url, week_of(2));
    browser.client.goto(&first).await.unwrap();
    let item = "//h3[@id='oldest']/following-sibling::ul[1]/li[1]";
    let cause = browser.text(&format!("{item}//a")).await;
    browser.click(&format!("{item}//summary")).await;
    browser
        .find(&format!("{item}//input[@name='decision']"))
        .await
        .send_keys("Bisect it\u{e004}Libraries team\u{e007}")
        .await
        .unwrap();
    browser.find("//p[@class='decided'][contains(., 'Bisect it')]").await;
    browser.click("//summary[.='Close this review']").await;
    browser.click("//button[.='Close it']").await;
    browser.find("//p[contains(., 'Closed by')]").await;
    let minutes = browser.text("//article").await;

    sandbox.write("r.xml", junit("late!"));
    sandbox
        .ok(&format!(
            "import r.xml --project pytorch --target gfx942 --at {}",
            (Utc::now() - TimeDelta::weeks(2)).to_rfc3339()
        ))
        .await;

    browser.client.goto(&format!("{}/reviews/{}", site.url, week_of(1))).await.unwrap();
    browser.click("//a[.='Present']").await;
    for slide in ["1 of 7", "2 of 7"] {
        browser.find(&format!("//nav[contains(., '{slide}')]")).await;
        crate::support::wait_until("the page has loaded", async || {
            browser.client.execute("return document.readyState", vec![]).await.unwrap()
                == "complete"
        })
        .await;
        browser.press("\u{e014}").await;
    }
    let action = "//h3[@id='actions']/following-sibling::ul[1]/li";
    let carried = browser.text(action).await;
    assert!(
        [cause.as_str(), "Bisect it · owner: Libraries team", "It still has"]
            .iter()
            .all(|part| carried.contains(*part)),
        "{carried}"
    );
    browser.click(&format!("{action}//summary")).await;
    browser.click("//button[.='Done']").await;
    browser.find("//h3[@id='done']").await;

    browser.client.goto(&first).await.unwrap();
    assert_eq!(browser.text("//article").await, minutes);
    browser
        .find("//input[@name='note']")
        .await
        .send_keys("One run came late.\u{e007}")
        .await
        .unwrap();
    assert!(browser.text("//*[@id='notes']").await.contains("One run came late."));
    site.stop().await;
}

//! What makes the pages plain to somebody new: navigation, explanations, sorting and filters.

use std::collections::BTreeSet;

use scraper::Selector;

use crate::{
    results::pages::crawl,
    support::{
        Sandbox,
        browser::Browser,
        fixtures::{junit, junit_failing_with},
        lines,
        site::Site,
    },
};

const TAB: &str = "\u{e004}";

/// gfx950 has the most failures, and gfx1100 the fewest.
async fn with_three_targets() -> (Sandbox, Site) {
    let sandbox = Sandbox::new().await;
    for (target, tests) in [("gfx942", "a! b! c"), ("gfx950", "a! b! c!"), ("gfx1100", "a! b c-")] {
        sandbox.import(target, 3, junit("a b c")).await;
        sandbox.import(target, 1, junit_failing_with("OSError: no device", tests)).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    (sandbox, site)
}

#[tokio::test]
async fn a_heading_sorts_its_list_and_a_second_click_turns_it_round() {
    let (_sandbox, site) = with_three_targets().await;
    let order = async |address: &str| site.page(address).await.texts("#targets tbody th a");
    let heading = async |address: &str| site.page(address).await.links("thead a").remove(1);
    assert_eq!(order("/targets").await, ["gfx942", "gfx950", "gfx1100"]);
    let most_first = heading("/targets").await;
    assert_eq!(order(&most_first).await, ["gfx950", "gfx942", "gfx1100"]);
    assert_eq!(order(&heading(&most_first).await).await, ["gfx1100", "gfx942", "gfx950"]);

    let wrong = site.get("/runs?sort=colour").await;
    assert!(wrong.status == 400 && wrong.says("no column “colour”"));
}

#[tokio::test]
async fn a_sorted_list_is_sorted_across_its_pages() {
    let sandbox = Sandbox::new().await;
    let entries = (0..150).map(|number| format!("--deselect t.py::t{:03}\n", number * 7 % 150));
    sandbox.write("s.ini", entries.collect::<String>());
    sandbox.ok("skips import s.ini --project p").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let mut names = Vec::new();
    let mut next = Some("/skips?sort=-pattern".to_owned());
    while let Some(address) = next {
        let page = site.page(&address).await;
        names.extend(page.texts("a.test b"));
        next = page.links("a[rel=next]").pop();
    }
    assert_eq!(names, Vec::from_iter((0..150).rev().map(|number| format!("t{number:03}"))));
}

#[tokio::test]
async fn a_cause_has_a_row_for_each_test_and_a_bar_for_each_day() {
    let (_sandbox, site) = with_three_targets().await;
    let address = site.page("/inbox").await.links("a.cause").remove(0);
    let page = site.page(&address).await;
    assert_eq!(page.texts("#matrix th[scope=col]"), ["gfx942", "gfx950", "gfx1100"]);
    assert_eq!(
        page.texts("#matrix .cell"),
        [
            ["new on gfx942", "new on gfx950", "new on gfx1100"],
            ["new on gfx942", "new on gfx950", "passed"],
            ["passed", "new on gfx950", "skipped"],
        ]
        .concat()
    );
    assert_eq!(site.page(&format!("{address}?view=list")).await.texts("#open tbody tr").len(), 6);

    assert!(page.texts("#timeline h2")[0].contains("in 3 of 6 runs"));
    assert_eq!(
        lines(&site.api(&address).await["days"], "runs failed_runs failures"),
        ["3 0 0", "3 3 6"]
    );
}

#[tokio::test]
async fn the_demo_is_labelled_explains_its_words_and_has_no_dead_link_or_story() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    let overview = site.page("/").await;
    assert!(overview.texts("th[scope=col] a").len() >= 5);
    assert!(overview.says("release/2.14") && overview.says("release/2.15"));
    let stories = overview.links("#tour a");
    assert!(stories.len() >= 6);
    for story in stories {
        assert_eq!(site.page(&story).await.texts("main > .empty"), [""; 0], "{story}");
    }

    let unexplained = Selector::parse(".term[title=''], .mark[title='']").unwrap();
    let mut orders = BTreeSet::new();
    let pages = crawl(&site, |path, page| {
        assert!(page.says("Sample data"), "{path}");
        let words = Vec::from_iter(page.html.select(&unexplained).map(|word| word.html()));
        assert_eq!(words, [""; 0], "{path}");
        orders.extend(page.links("a.sort").into_iter().filter(|link| !link.contains('&')));
    })
    .await;
    assert!(pages > 30 && site.get("/nowhere").await.says("Sample data"));
    assert!(orders.len() > 60);
    for order in orders {
        site.page(&order).await;
    }
    assert_eq!(sandbox.json("runs list").await, serde_json::json!([]), "it has its own database");
    site.stop().await;
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_word_explains_itself_on_focus_and_filters_work_with_and_without_javascript() {
    let (_sandbox, site) = with_three_targets().await;
    let browser = Browser::start().await;
    let address = format!("{}/runs", site.url);
    let (choice, button) = (
        "//select[@name='target']/option[.='gfx950']",
        "//form[contains(@class, 'filters')]//button",
    );
    let only_gfx950 = "//tbody[count(tr) = 2][contains(., 'gfx950')]";

    browser.client.goto(&format!("{}/inbox", site.url)).await.unwrap();
    browser.find("//nav[@class='neighbours']/a[last()]").await.send_keys(TAB).await.unwrap();
    assert!(browser.text("//*[@role='tooltip']").await.starts_with("How much a cause costs."));

    browser.client.goto(&address).await.unwrap();
    assert!(!browser.find(button).await.is_displayed().await.unwrap());
    browser.click(choice).await;
    browser.find(only_gfx950).await;

    browser.disable_javascript().await;
    browser.client.goto(&address).await.unwrap();
    browser.click(choice).await;
    browser.click(button).await;
    browser.find(only_gfx950).await;
}

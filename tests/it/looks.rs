//! Every kind of page in a browser: narrow and wide, light and dark, empty and overfull.

use std::collections::BTreeMap;

use serde_json::json;

use crate::{
    results::pages::{crawl, kind_of},
    support::{Sandbox, browser::Browser, fixtures::junit, site::Site},
};

const AXE: &str = "target/axe/node_modules/axe-core/axe.min.js";
/// Width, colour scheme, and whether axe runs.
const SCREENS: [(u32, &str, bool); 3] =
    [(1280, "light", true), (390, "dark", true), (1920, "light", false)];
const SERIOUS_FINDINGS: &str = "const done = arguments[0];
    new Promise((laidOut) => requestAnimationFrame(() => requestAnimationFrame(laidOut)))
        .then(() => axe.run({ resultTypes: ['violations'] })).then(({ violations }) => done(violations
        .filter(({ impact }) => ['serious', 'critical'].includes(impact))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 160)}`)), (error) => done([`${error}`]));";
const LAYOUT_FINDINGS: &str = r"const root = document.documentElement;
    const texts = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    const range = new Range();
    let brokenWord;
    while (!brokenWord && texts.nextNode()) {
        const text = texts.currentNode;
        if (text.parentElement.closest('pre, code, i, textarea, .test')) continue;
        for (const word of text.data.matchAll(/(?<=^|\s)\w{2,10}(?=\s|$)/g)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map(({ top }) => top));
            if (lines.size > 1) brokenWord = word[0];
        }
    }
    return [
        root.scrollWidth > root.clientWidth && `the page is ${root.scrollWidth} pixels wide`,
        brokenWord && `a column is too narrow for the word ${brokenWord}`,
        document.querySelectorAll('h1').length !== 1 && 'it needs one h1',
    ].filter(Boolean);";

/// Opens one page of each kind that links lead to, and returns how many those are.
async fn assert_pages_are_sound(site: &Site, more: &[&str]) -> usize {
    let axe = std::fs::read_to_string(AXE).expect("`.ci/run` installs axe-core");
    let mut kinds = BTreeMap::new();
    crawl(site, |path, _| {
        let mode = ["present", "show="].map(|word| path.contains(word));
        let route = kind_of(path.split('?').next().unwrap());
        kinds.entry((route, mode)).or_insert_with(|| path.to_owned());
    })
    .await;
    let (browser, mut findings) = (Browser::start().await, Vec::new());
    for path in kinds.values().map(String::as_str).chain(more.iter().copied()) {
        browser.client.goto(&format!("{}{path}", site.url)).await.unwrap();
        browser.client.execute(&axe, vec![]).await.unwrap();
        for (width, scheme, with_axe) in SCREENS {
            browser.emulate(width, scheme).await;
            let mut found = vec![browser.client.execute(LAYOUT_FINDINGS, vec![]).await.unwrap()];
            if with_axe {
                found.push(browser.client.execute_async(SERIOUS_FINDINGS, vec![]).await.unwrap());
            }
            found.retain(|list| *list != json!([]));
            findings.extend(found.iter().map(|list| format!("{path} at {width}: {list}")));
        }
        findings
            .extend(browser.console_errors().await.iter().map(|text| format!("{path}: {text}")));
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));

    browser.client.execute("console.error('on purpose')", vec![]).await.unwrap();
    assert_eq!(browser.console_errors().await.len(), 1, "errors would go unseen");
    kinds.len()
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and axe-core"]
async fn the_demo_s_pages() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    assert!(assert_pages_are_sound(&site, &["/search?q=svd"]).await > 25);
    site.stop().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and axe-core"]
async fn empty_pages() {
    let sandbox = Sandbox::new().await;
    assert!(assert_pages_are_sound(&Site::start(&sandbox, "serve").await, &["/search"]).await > 10);
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and axe-core"]
async fn one_run_with_thousands_of_very_long_names() {
    let sandbox = Sandbox::new().await;
    let long = "long".repeat(70);
    let name = |number: usize| format!("test_{long}_{number}_cuda_float16");
    let tests = (0..3000).map(|number| name(number) + ["!", "-", ""][number % 3] + " ");
    let report =
        junit(&tests.collect::<String>()).replace("tests.t.T", &format!("{long}.t.T{long}"));
    sandbox.write("r.xml", report);
    let (project, branch) = (&long[..60], &long[..120]);
    sandbox
        .ok(&format!(
            "import r.xml --project {project} --branch {branch} --variant {branch} --target gfx942"
        ))
        .await;
    let skips =
        (0..2000).map(|n| format!("# {long}\n--deselect {long}/t.py::T{long}::{}\n", name(n)));
    sandbox.write("skips.ini", skips.collect::<String>());
    sandbox.ok(&format!("skips import skips.ini --project {project}")).await;
    let search = format!("/search?q={long}");
    assert!(assert_pages_are_sound(&Site::start(&sandbox, "serve").await, &[&search]).await > 15);
}

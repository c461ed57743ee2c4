//! The pages, as parsed HTML.

use std::collections::{BTreeMap, BTreeSet};

use gfxtriage::internal::{
    git_history,
    world::{Pull, Repo, Run},
};

use crate::{
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{days_ago, junit},
        site::{Page, Site},
    },
};

/// An address without its ids and values.
pub fn kind_of(path: &str) -> String {
    let values = regex::Regex::new(r"[0-9a-f]{16}|\d+|=[^&]*").unwrap();
    values.replace_all(path, "").into_owned()
}

fn is_worth_following(link: &str) -> bool {
    let is_file = [".csv", ".tsv", ".json", "format="].iter().any(|file| link.contains(file));
    // Each filter in each order would double the crawl.
    let is_sorted_and_filtered = link.contains("sort=") && link.contains('&');
    link.starts_with('/') && !is_file && !is_sorted_and_filtered
}

/// Follows links from the overview, up to a few of each kind, and hands over each page.
pub async fn crawl(site: &Site, mut check: impl FnMut(&str, &Page)) -> usize {
    let mut pending = vec!["/".to_owned()];
    let mut seen: BTreeMap<String, Vec<String>> = BTreeMap::new();
    while let Some(path) = pending.pop() {
        let of_kind = seen.entry(kind_of(&path)).or_default();
        if of_kind.len() < 3 && !of_kind.contains(&path) {
            let page = site.page(&path).await;
            check(&path, &page);
            pending.extend(page.links("a").into_iter().filter(|link| is_worth_following(link)));
            of_kind.push(path);
        }
    }
    seen.values().map(Vec::len).sum()
}

#[tokio::test]
async fn a_failure_shows_its_history_and_how_other_targets_fare() {
    let sandbox = Sandbox::new().await;
    for (target, day, tests) in
        [("gfx1100", 1, "a b! c"), ("gfx1100", 2, "a! c"), ("gfx950", 2, "a"), ("gfx110X", 2, "c!")]
    {
        sandbox.write("r.xml", junit(tests));
        sandbox
            .ok(&format!("import r.xml --project p --target {target} --at 2026-03-0{day}"))
            .await;
    }
    let site = Site::start(&sandbox, "serve").await;
    assert_eq!(site.page("/").await.texts("th[scope=col] a"), ["gfx950", "gfx1100", "gfx110X"]);

    let page = site.page("/targets/navi31").await;
    assert_eq!(
        page.texts(".tiles a"),
        ["3 open failures", "1 new", "1 still failing", "1 not retested"]
    );
    assert_eq!(page.texts(".cause code")[0], "RuntimeError: a broke");
    page.row(&["new", "T::a", "2026-03-02", "2026-03-01", "gfx950 passed"]);
    page.row(&["T::c", "gfx110X family"]);
    assert_eq!(site.page(&page.links(".tiles a")[3]).await.texts(".test b"), ["b"]);

    let test = site.page(&page.links("a.test")[0]).await;
    assert_eq!(test.texts(".strip .passed").len(), 2);
    assert_eq!(test.texts(".strip .failed").len(), 1);
    assert_eq!(test.texts(".error pre"), ["RuntimeError: a broke", "trace of a"]);
    assert_eq!(test.texts(".command code"), ["pytest tests/t.py::T::a"]);

    let run = site.page("/runs/2?show=not_run").await;
    assert_eq!(
        run.texts("[aria-label=Changes] a"),
        ["1 new failures", "0 still failing", "0 fixed", "0 newly skipped", "1 not run"]
    );
    assert_eq!(run.texts(".test b"), ["b"]);
}

#[tokio::test]
async fn page_and_api_both_show_the_error_of_a_test_that_is_skipped_all_through_its_history() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 46, junit("a!")).await;
    for days in (1..=45).rev() {
        sandbox.import("gfx942", days, junit("a-")).await;
    }
    let site = Site::start(&sandbox, "serve").await;
    let page = site.page("/tests/1").await;
    assert_eq!(page.texts(".strip .skipped").len(), 45);
    assert_eq!(page.texts(".error pre")[0], "RuntimeError: a broke");
    assert_eq!(site.api("/tests/1").await["errors"][0]["message"], "RuntimeError: a broke");
}

#[tokio::test]
async fn long_lists_are_paged() {
    let sandbox = Sandbox::new().await;
    let cases = (0..250).map(|n| {
        format!(
            r#"<testcase classname="S{}" name="t{n}"><failure message="same"/></testcase>"#,
            n % 7
        )
    });
    sandbox.write("r.xml", format!("<testsuite>{}</testsuite>", cases.collect::<String>()));
    sandbox.ok("import r.xml --project p --target gfx942").await;
    let site = Site::start(&sandbox, "serve").await;
    let preview = site.page("/targets/gfx942").await;
    assert_eq!(preview.texts(".test").len(), 6);
    for start in [preview.links(".group a").remove(0), "/runs/1".to_owned()] {
        let mut tests = BTreeSet::new();
        let mut next = Some(start);
        while let Some(path) = next {
            let page = site.page(&path).await;
            assert!(page.texts(".test").len() <= 100);
            tests.extend(page.texts(".test"));
            next = page.links("a[rel=next]").pop();
        }
        assert_eq!(tests.len(), 250);
    }
}

#[tokio::test]
async fn empty_pages_say_what_to_do_and_wrong_addresses_say_what_is_wrong() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve").await;
    for (path, advice) in [
        ("/", "gfxtriage sync"),
        ("/targets/gfx942", "gfxtriage import"),
        ("/skips", "skips import"),
        ("/status", "--repo"),
    ] {
        let page = site.page(path).await;
        assert!(page.says(advice) && !page.says("Sample data"), "{path}");
    }
    for (path, status, text) in [
        ("/targets/gfx9999", 404, "no known target"),
        ("/tests/x", 404, "no test x"),
        ("/runs/99999999999999999999", 404, "no run"),
        ("/skips/1", 404, "no skip 1"),
        ("/nowhere", 404, "no page"),
        ("/targets/gfx942?state=odd", 400, "state"),
        ("/runs?page=x", 400, "page"),
        ("/runs?page=9223372036854775807&project=%00'", 200, "No runs"),
    ] {
        let page = site.get(path).await;
        assert!(page.status == status && page.says(text), "{path}: {}", page.status);
    }
}

#[tokio::test]
async fn text_from_outside_stays_text_on_every_page() {
    const MARKUP: &str = r#""'><img id=injected src=x>"#;
    let mut sandbox = Sandbox::new().await;
    let list = format!("# {MARKUP}\n--deselect 't.py::<img id=injected>'\n--ignore t.py\n");
    let shas = git_history::commit_all(
        &sandbox.path("origin"),
        &[commit("main", 2, MARKUP, "<img id=injected>.ini", &list)],
    )
    .unwrap();
    let mut run = Run { message: MARKUP.into(), ..Run::new(MARKUP, "main", &shas[0], days_ago(1)) };
    run.add_job(MARKUP, "gfx942").runner = MARKUP.into();
    let tests = serde_json::json!({"exitcode": 1, "created": 0, "tests": [
        {
            "nodeid": format!("t.py::{MARKUP}"),
            "outcome": "failed",
            "call": {"outcome": "failed", "crash": {"message": MARKUP}, "longrepr": MARKUP},
        },
        {
            "nodeid": "t.py::off",
            "outcome": "skipped",
            "call": {"outcome": "skipped", "longrepr": MARKUP},
        },
    ]});
    run.add_artifact(&format!("report {MARKUP}"), tests.to_string());
    run.add_artifact(&format!("report {MARKUP} 2"), "junk");
    let pull = Pull {
        number: 1,
        title: MARKUP.into(),
        merge_sha: Some(shas[0].clone()),
        updated_at: days_ago(1),
        ..Pull::default()
    };
    let repo = Repo {
        runs: vec![run],
        pulls: vec![pull],
        ..Repo::new("acme/lib", &git_history::clone_url(&sandbox.path("origin")))
    };
    let _github = sandbox.github(vec![repo]).await;
    sandbox.ok("sync --repo acme/lib").await;

    let mut showing_it = BTreeSet::new();
    crawl(&Site::start(&sandbox, "serve").await, |path, page| {
        assert_eq!(page.texts("#injected"), [""; 0], "{path}");
        if page.says(MARKUP) {
            showing_it.insert(path.split(['/', '?']).nth(1).unwrap().to_owned());
        }
    })
    .await;
    assert_eq!(
        Vec::from_iter(showing_it),
        [
            "",
            "causes",
            "compare",
            "components",
            "inbox",
            "jobs",
            "pipelines",
            "pulls",
            "reviews",
            "runners",
            "runs",
            "skips",
            "status",
            "targets",
            "tests"
        ]
    );
}

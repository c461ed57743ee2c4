//! What users bring fits within the limits; what is past one is refused by name.

use gfxtriage::internal::world;

use crate::{
    ci::sync::SYNC,
    results::{pages::crawl, reports::inspect},
    support::{
        Sandbox,
        fixtures::{gtest_log, junit, junit_failing_with, repo_with, run_with, tar_gz},
        site::Site,
    },
};

#[tokio::test]
async fn five_thousand_files_and_two_hundred_thousand_cases() {
    let files = (0..5000).map(|n| (format!("{n}/r.xml"), junit(&format!("t{n}"))));
    assert_eq!(inspect(world::zip(files).unwrap()).await, ["5000 0 0 0 0 false"]);
    let names: String = (0..200_000).map(|n| format!("case/{n} ")).collect();
    assert_eq!(inspect(gtest_log(&names)).await, ["200000 0 0 0 0 false"]);
}

/// Its header announces a name of 3 GiB. Only the start of that is here, so it cannot be waited for.
fn tar_with_endless_name() -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNULongName);
    header.set_size(3 << 30);
    header.set_cksum();
    [header.as_bytes(), &vec![b'n'; 2 << 20][..]].concat()
}

#[tokio::test]
async fn each_limit_is_named() {
    let sandbox = Sandbox::without_database();
    let nested =
        (0..8).fold(junit("a").into_bytes(), |inner, _| world::zip([("inner", inner)]).unwrap());
    let crowded = tar_gz(&vec![("empty", &b""[..]); 100_001]);
    for (content, phrase) in [
        (nested, "nested deeper than the limit of 6"),
        (crowded, "limit of 100000 files"),
        (format!("<testsuite>{}", "<a>".repeat(200_000)).into(), "limit of 100000 tags open"),
        (tar_gz(&[(&"n".repeat(5000), b"")]), "name is longer than the limit of 4096 bytes"),
        (tar_with_endless_name(), "name is longer than the limit of 4096 bytes"),
        (vec![b'x'; 65 << 20], "a line longer than the limit of 64 MiB"),
    ] {
        sandbox.write("input", content);
        sandbox.fails("inspect report input", &[phrase]).await;
    }
}

#[tokio::test]
async fn an_artifact_past_the_download_limit_is_not_fetched() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run_with(1, "a");
    run.artifacts[0].claimed_bytes = Some(3 << 30);
    let github = sandbox.github(vec![repo_with(vec![run])]).await;
    assert!(sandbox.ok(SYNC).await.stderr.contains("limit of 2048 MiB for a download"));
    assert_eq!(crate::ci::sync::downloads(&github), 0);
}

#[tokio::test]
async fn traces_that_do_not_fit_in_memory_are_stored_whole() {
    let sandbox = Sandbox::new().await;
    let case = |number: usize| {
        let trace = format!("frame {number:05}\n").repeat(2500);
        format!(
            "<testcase classname='t.T' name='{number:05}'><failure message='OSError: no'>{trace}</failure></testcase>"
        )
    };
    sandbox
        .import(
            "gfx942",
            1,
            format!("<testsuite>{}</testsuite>", String::from_iter((0..1300).map(case))),
        )
        .await;
    let whole = "SELECT count(*) FROM result WHERE trace || E'\\n' = repeat('frame ' || right(test, 5) || E'\\n', 2500)";
    assert_eq!(sandbox.count(whole).await, 1300);
}

#[tokio::test]
async fn endless_names_make_no_page_large_and_direction_marks_show() {
    let sandbox = Sandbox::new().await;
    let long = ["a", "b", "c"].map(|letter| format!("{}!", letter.repeat(1 << 20))).join(" ");
    let tests = format!("{long} safe_\u{202e}gnp!");
    sandbox.import("gfx942", 1, junit_failing_with("AssertionError", &tests)).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let mut faulty = Vec::new();
    crawl(&site, |path, page| {
        let html = page.html.html();
        if html.len() > 100_000 || html.contains('\u{202e}') {
            faulty.push(format!("{path} with {} bytes", html.len()));
        }
    })
    .await;
    assert_eq!(faulty, [""; 0]);
    assert!(site.page("/inbox").await.says("safe_⟨U+202E⟩gnp"));
    assert_eq!(site.search("/search", "safe_⟨U+202E⟩gnp").await.texts("a.test").len(), 1);
}

#[tokio::test]
async fn a_test_s_lanes_come_in_pages() {
    let mut sandbox = Sandbox::new().await;
    let on_branch =
        |number| world::Run { branch: format!("release/{number}"), ..run_with(1, "a!") };
    let _github = sandbox.github(vec![repo_with((0..65).map(on_branch).collect())]).await;
    sandbox.ok(SYNC).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let path = site.page("/targets/gfx942").await.links("a.test").remove(0);
    let first = site.page(&path).await;
    let second = site.page(&first.links("a[rel=next]")[0]).await;
    assert_eq!([first.texts(".strip").len(), second.texts(".strip").len()], [60, 5]);
    assert!(second.says("61–65 of 65 lanes"));
}

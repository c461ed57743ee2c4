//! Categories and annotations survive the way out to a spreadsheet and back.

use serde_json::json;

use crate::support::{
    Sandbox,
    fixtures::{gtest_log, junit},
    lines,
    site::Site,
};

const IMPORT: &str = "annotations import t.csv --project p";

/// `test_fp8` has a category by the rules. The rest of the names are of a gtest suite.
async fn with_two_targets() -> (Sandbox, Site) {
    let sandbox = Sandbox::new().await;
    for (target, tests) in
        [("cuda", "a b test_fp8"), ("gfx942", "a- b! test_fp8-"), ("gfx950", "a b test_fp8-")]
    {
        sandbox.write("r.xml", junit(tests));
        sandbox.write("fft.log", gtest_log("Forward").replace(" S.", " FftSuite."));
        sandbox.write("blas.log", gtest_log("f16/1").replace(" S.", " quick/gemm."));
        let place = format!("--project p --target {target} --commit abc --at 2026-01-05");
        sandbox.ok(&format!("import r.xml fft.log blas.log {place}")).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let notes = json!([
        {"test": "tests/t.py::T::a", "reason": "Precision", "comments": " two\r\nlines "},
        {"test": "tests/t.py::T::b", "reason": "Compiler"},
        {"test": "FftSuite::Forward", "assignee": "FFT team"},
        {"test": "quick/gemm::f16/1", "assignee": "BLAS team"},
    ]);
    site.call("POST /api/v1/annotations/p", &[], notes.to_string())
        .await
        .error_for_status()
        .unwrap();
    (sandbox, site)
}

#[tokio::test]
async fn a_download_that_is_imported_unchanged_changes_nothing() {
    let (sandbox, site) = with_two_targets().await;
    let before = sandbox.json("annotations export --project p").await;
    for download in
        ["annotations.tsv?", "../parity.csv?target=gfx942&", "../parity.csv?target=gfx950&"]
    {
        sandbox.write("t.csv", site.text(&format!("/parity/{download}project=p")).await);
        assert_eq!(sandbox.json(IMPORT).await, json!([]), "{download}");
    }
    sandbox.ok("import t.csv --project p --target gfx950 --commit def").await;
    assert_eq!(sandbox.json("annotations export --project p").await, before);
}

#[tokio::test]
async fn an_edited_row_finds_its_suite_and_a_name_that_is_not_known_is_warned_of() {
    let (sandbox, site) = with_two_targets().await;
    let table = site.text("/parity/annotations.tsv?project=p").await.replace(" team", " group");
    sandbox.write("t.csv", table + "tests.t\tmistyped\tT\t\tsomebody\t\n");
    let imported = sandbox.ok(&format!("--json {IMPORT}")).await;
    assert_eq!(
        lines(&serde_json::from_str(&imported.stdout).unwrap(), "test is_known"),
        ["FftSuite::Forward true", "quick/gemm::f16/1 true", "tests/t.py::T::mistyped false"]
    );
    assert!(imported.stderr.contains("no result has named tests/t.py::T::mistyped"));
}

#[tokio::test]
async fn a_failed_test_shows_its_category_and_the_starting_set_can_be_had_again() {
    let (_sandbox, site) = with_two_targets().await;
    site.page("/parity?project=p&target=gfx942&status=failed").await.row(&["T::b", "Compiler"]);

    let rules = "/parity/categories?project=p";
    assert!(
        site.submit(rules, &[("rules", " "), ("revision", "0")]).await.says("Nothing was saved")
    );
    let saved = site.submit(rules, &[("rules", "All | test: t"), ("revision", "0")]).await;
    assert_eq!(saved.texts("[role=status]"), ["The category rules are saved."]);
    let way_back = site.page(rules).await.links("form a.button").remove(0);
    let form = site.page(&way_back).await;
    assert!(form.says("TPU only") && form.values("[name=revision]") == ["1"]);
}

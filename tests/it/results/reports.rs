//! `inspect`: each dialect gives the same ids and outcomes.

use serde_json::json;

use crate::support::{Sandbox, lines};

/// The five counts and whether it is cut off, then each failure.
pub async fn inspect(content: impl AsRef<[u8]>) -> Vec<String> {
    let sandbox = Sandbox::without_database();
    sandbox.write("report", content);
    let found = sandbox.json("inspect report report").await;
    let counts = lines(
        &json!([found]),
        "counts.passed counts.failed counts.flaky counts.skipped counts.xfailed truncated",
    );
    [counts, lines(&found["failures"], "test message")].concat()
}

#[tokio::test]
async fn pytorch_xml_with_reruns_and_a_teardown_error() {
    let xml = r#"<testsuites><testsuite name="pytest">
        <testcase classname="test.nn.test_conv.TestConv" name="test_shaky"><rerun message="once"/></testcase>
        <testcase classname="TestConv" file="nn/test_conv.py" name="test_bad"><rerun/><failure message="A &lt; B&#10;&#27;[0mC"/></testcase>
        <testcase classname="test.nn.test_conv.TestConv" name="test_bad"><error message="in teardown"/></testcase>
        <testcase classname="TestConv" file="nn/test_conv.py" name="test_known"><skipped type="pytest.xfail"/></testcase>
        <testcase time="0.1"/></testsuite></testsuites>"#;
    assert_eq!(
        inspect(xml).await,
        ["0 1 1 0 1 false", "nn/test_conv.py::TestConv::test_bad A < B\nC"]
    );
}

#[tokio::test]
async fn unittest_and_gtest_xml() {
    let unittest = r#"<testsuite name="TestA-20260101000000" file=".py">
        <testcase classname="TestA" name="test_x" file="test_a.py"><error type="KeyError" message="'k'"><![CDATA[KeyError: 'k']]></error></testcase>
        </testsuite>"#;
    assert_eq!(
        inspect(unittest).await,
        ["0 1 0 0 0 false", "test_a.py::TestA::test_x KeyError: 'k'"]
    );
    let gtest = r#"<testsuites><testsuite name="Small/Gemm">
        <testcase classname="Small/Gemm" name="Runs/0" file="gemm.cpp" status="run"><failure message="too far"/></testcase>
        <testcase classname="Small/Gemm" name="DISABLED_Big" status="notrun"/>
        <testcase classname="Small/Gemm" name="Half" status="run" result="skipped"/></testsuite></testsuites>"#;
    assert_eq!(inspect(gtest).await, ["0 1 0 2 0 false", "Small/Gemm::Runs/0 too far"]);
}

#[tokio::test]
async fn pytest_json_whole_and_cut() {
    let report = r#"{"created": 1767225600.5, "exitcode": 1, "duration": NaN, "limit": -Infinity,
        "collectors": [{"nodeid": "t/b.py", "outcome": "failed", "longrepr": "x\nE   ImportError: no y"}],
        "tests": [
          {"nodeid": "t/a.py::shaky", "outcome": "rerun", "call": {"outcome": "passed"}},
          {"nodeid": "t/a.py::subs", "outcome": "subtests passed"},
          {"nodeid": "t/a.py::bad[a::b]", "outcome": "error", "setup": {"outcome": "failed", "crash": {"message": "no\u0000 GPU"}, "longrepr": "\udc80"}},
          {"nodeid": "t/a.py::off", "outcome": "skipped"}]}"#;
    let failures = ["t/a.py::bad[a::b] no GPU", "t/b.py ImportError: no y"];
    assert_eq!(inspect(report).await, [&["1 2 1 1 0 false"], &failures[..]].concat());
    assert_eq!(
        inspect(&report[..report.len() - 20]).await,
        [&["1 2 1 0 0 true"], &failures[..]].concat()
    );
}

#[tokio::test]
async fn a_document_s_own_entities_are_not_expanded() {
    let xml = r#"<!DOCTYPE t [<!ENTITY secret SYSTEM "file:///etc/passwd">]>
        <testsuite><testcase classname="S" name="n"><failure message="&secret;">&secret;</failure></testcase></testsuite>"#;
    assert_eq!(inspect(xml).await[1], "S::n &secret;");
}

#[tokio::test]
async fn texts_are_read_with_the_settings() {
    let sandbox = Sandbox::without_database();
    let line = "inspect target mi300 navi31 linux.rocm.gpu.2";
    assert_eq!(sandbox.json(line).await, json!([["gfx942"], ["gfx1100"], []]));
    sandbox.write("gfxtriage.toml", "[[target]]\nname = 'gfx90a'\naliases = ['linux.rocm.gpu.2']\n[[jira]]\nurl = 'https://j.test'\nprefixes = ['QA']");
    assert_eq!(sandbox.json(line).await[2], json!(["gfx90a"]));
    assert_eq!(
        sandbox.json("inspect tickets 'QA-7, #12' none").await,
        json!([["QA-7", "#12"], []])
    );
    assert_eq!(
        lines(
            &sandbox.json("inspect cause 'OSError: 12 left' AssertionError").await,
            "title generic"
        ),
        ["OSError: <n> left false", "AssertionError true"]
    );
}

//! Search, the command that reproduces a failure, and comparing runs.

use std::process::Command;

use crate::support::{
    Sandbox,
    fixtures::{gtest_log, junit, junit_failing_with},
    site::Site,
};

#[tokio::test]
async fn search_takes_a_line_of_a_log_and_any_part_of_a_message() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx950", 1, gtest_log("Async! Sync").replace(" S.", " HipMemcpy.")).await;
    let report = |value: &str, tests| {
        let message =
            format!("ValueError: shapes differ at step 7&#10;  got   {value} in layer two");
        junit_failing_with(&message, tests).replace("tests.t.T", "tests.rnn_test.RnnTest")
    };
    sandbox.import("gfx942", 2, report("0.731", "test_lstm1! test_gru")).await;
    sandbox.import("gfx942", 1, report("0.955", "test_lstm1! test_gru")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (text, test) in [
        ("[  FAILED  ] HipMemcpy.Async (12 ms)", "Async"),
        ("[  FAILED  ] HipMemcpy.Async, where GetParam() = (1, 2) (12 ms)", "Async"),
        ("____ RnnTest.test_lstm1 ____", "test_lstm1"),
        ("tests.rnn_test.RnnTest.test_lstm1", "test_lstm1"),
    ] {
        assert_eq!(site.search("/search", text).await.texts("#tests b"), [test], "{text}");
    }
    for text in [
        "E       ValueError: shapes differ at step 7",
        "step 7 got 0.731 in lay…",
        "trace of test_lstm1",
    ] {
        let causes = site.search("/search", text).await.texts("#causes code");
        assert!(causes.len() == 1 && causes[0].contains("shapes differ"), "{text}: {causes:?}");
    }
}

/// What a shell makes of the command on the page of the first failing test.
async fn pasted(sandbox: &Sandbox, project: &str) -> String {
    let site = Site::start(sandbox, "serve --no-worker").await;
    let test = &sandbox.json(&format!("failures --project {project}")).await[0]["test_id"];
    let command = site.page(&format!("/tests/{test}")).await.texts(".command code").remove(0);
    shell(sandbox, &command)
}

fn shell(sandbox: &Sandbox, line: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(sandbox.path(""));
    shell.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1").env("GTEST_PROGRAM", "echo");
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

#[tokio::test]
#[ignore = "needs pytest"]
async fn the_command_runs_just_that_test_in_real_pytest() {
    let sandbox = Sandbox::new().await;
    sandbox.write(
        "test/nn/test_conv.py",
        "import pytest\nclass TestConv:\n  @pytest.mark.parametrize('p', [\"it's $(a) b\", 'fine'])\n  \
         def test_p(self, p):\n    assert p == 'fine', '\\npython test/nn/other.py TestConv.test_q\\n'\n",
    );
    shell(&sandbox, "pytest -v --tb=no --junitxml=r.xml > r.log");
    for (project, report) in [("xml", "r.xml"), ("log", "r.log")] {
        sandbox.ok(&format!("import {report} --project {project} --target gfx942")).await;
        let output = pasted(&sandbox, project).await;
        assert!(output.contains("= 1 failed in "), "{report}: {output}");
    }
}

#[tokio::test]
async fn a_gtest_case_has_a_command_from_each_kind_of_report() {
    let sandbox = Sandbox::new().await;
    let recorded = std::path::absolute("tests/runners/output").unwrap();
    for format in ["xml", "json", "log"] {
        let report = recorded.join(format!("gtest-case.{format}"));
        sandbox
            .ok(&format!("import {} --project {format} --target gfx942", report.display()))
            .await;
        let arguments = pasted(&sandbox, format).await;
        assert!(
            arguments.starts_with("--gtest_filter=") && !arguments.contains("::"),
            "{arguments}"
        );
    }
    sandbox
        .write("r.log", format!("+ build/bin/blas-test --gtest_filter=S.*\n{}", gtest_log("a b!")));
    sandbox.ok("import r.log --project named --target gfx942").await;
    shell(&sandbox, "ln -s /bin/echo blas-test");
    assert_eq!(pasted(&sandbox, "named").await, "--gtest_filter=S.b\n");
}

#[tokio::test]
async fn compare_offers_earlier_runs_and_keeps_not_run_apart_from_passed() {
    let sandbox = Sandbox::new().await;
    for (days, tests) in [(3, "mended! gone! hidden!"), (2, "mended hidden-"), (1, "mended")] {
        sandbox.import("gfx942", days, junit(tests)).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let offered = site.page("/compare?b=3").await.values("[name=a] optgroup:first-of-type option");
    assert_eq!(offered, ["3", "2", "1"]);
    let tiles = site.page("/compare?a=3&a-number=1&b=2").await.texts(".tiles a:not(.zero)");
    assert_eq!(tiles, ["1 fail in A, pass in B", "2 fail in A, not run in B"]);
}

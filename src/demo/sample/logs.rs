//! Writes sample results as each runner prints them.

use super::plot::{Case, Rig, Verdict};

pub fn none(_: &Rig, _: &[Case<'_>]) -> String {
    String::new()
}

/// Only the crashes, which no XML tells of.
pub fn pytorch(_: &Rig, cases: &[Case<'_>]) -> String {
    let crashes = cases.iter().filter_map(|Case { file, name, verdict, .. }| {
        let Verdict::Crashed(fault) = verdict else { return None };
        let module = file.trim_end_matches(".py");
        Some(format!(
            "Running {module} 1/1 ... [2026-01-01 00:00:00.000000]\n\
             ============ test session starts ============\ncollected 1 item\n\n\
             {file}::{name} {fault}\nFatal Python error: Aborted\n\nGot exit code -6 (SIGIOT)\n\
             FAILED CONSISTENTLY: test/{file}::{name}\n{module} 1/1 failed!\n"
        ))
    });
    crashes.collect()
}

/// gtest inside `ctest -V`, after the machine's list of GPUs.
pub fn ctest(rig: &Rig, cases: &[Case<'_>]) -> String {
    let chip = rig.target.replace("110X", "1103");
    let mut lines = vec![format!("[==========] Running {} tests from 3 test suites.", cases.len())];
    for Case { file, name, verdict, .. } in cases {
        lines.push(format!("[ RUN      ] {file}.{name}"));
        lines.push(match verdict {
            Verdict::Passed | Verdict::Flaky(_) => format!("[       OK ] {file}.{name} (12 ms)"),
            Verdict::Skipped(reason) => format!("{reason}\n[  SKIPPED ] {file}.{name} (0 ms)"),
            Verdict::Failed(message) | Verdict::Crashed(message) => {
                format!("{message}\n[  FAILED  ] {file}.{name} (31 ms)")
            }
        });
    }
    lines
        .push(format!("[==========] {} tests from 3 test suites ran. (900 ms total)", cases.len()));
    let inner: String = lines.join("\n").lines().map(|line| format!("1: {line}\n")).collect();
    let (verdict, failed) =
        if cases.iter().any(Case::failed) { ("***Failed", 1) } else { ("   Passed", 0) };
    format!(
        "Agent 2\n  Name:                    {chip}\nTest project /opt/rocm/bin/rocblas\n    Start 1: rocblas_quick\n{inner}\
         1/1 Test #1: rocblas_quick ......{verdict}    0.93 sec\n\n{}% tests passed, {failed} tests failed out of 1\n",
        100 - 100 * failed
    )
}

/// One failure, as Jenkins' JUnit plugin writes it into a check run.
pub fn jenkins(file: &str, test: &str, function: &str, message: &str) -> String {
    format!(
        "## `{test}`\n\n```text\n{message}\n\nTo run this test, from the repository's top:\n    \
         PYTORCH_TEST_WITH_ROCM=1 python test/{file} {test}\n```\n\n<details><summary>Stack trace</summary>\n\n```text\n\
         Traceback (most recent call last):\n  File \"/work/pytorch/test/{file}\", line 5120, in {function}\n    \
         self.common(model, inputs)\n{message}\n```\n</details>\n\n"
    )
}

//! Small reports and CI histories.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use gfxtriage::internal::world::{self, Repo, Run};

/// A pytest report of `tests/t.py::T`. Each word is a test: `a` passes, `a!` fails, `a-` is skipped.
pub fn junit(tests: &str) -> String {
    junit_at("", tests)
}

pub fn junit_at(time: &str, tests: &str) -> String {
    let cases = tests.split_whitespace().map(|word| {
        let name = word.trim_end_matches(['!', '-']);
        let child = match &word[name.len()..] {
            "!" => format!(
                r#"<failure message="RuntimeError: {name} broke">trace of {name}</failure>"#
            ),
            "-" => r#"<skipped type="pytest.skip" message="see SWDEV-500001"/>"#.to_owned(),
            _ => String::new(),
        };
        format!(r#"<testcase classname="tests.t.T" name="{name}">{child}</testcase>"#)
    });
    format!(
        r#"<testsuites><testsuite name="pytest" timestamp="{time}">{}</testsuite></testsuites>"#,
        cases.collect::<String>()
    )
}

pub fn zipped(tests: &str) -> Vec<u8> {
    world::zip([("reports/junit.xml", junit(tests))]).unwrap()
}

pub fn tar_gz(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn days_ago(days: i64) -> DateTime<Utc> {
    Utc::now().trunc_subsecs(0) - TimeDelta::days(days) - TimeDelta::hours(2)
}

/// A run on `main` with one MI300 job that uploads these results.
pub fn run_with(days: i64, tests: &str) -> Run {
    let mut run = Run::new("ci", "main", &format!("{days:040}"), days_ago(days));
    run.add_job("test", "linux-mi300");
    run.add_artifact("test-reports", zipped(tests));
    run
}

/// As [`run_with`], and too new to be part of a backfill.
pub fn todays_run(minutes_earlier: i64, tests: &str) -> Run {
    let at = days_ago(0) - TimeDelta::minutes(minutes_earlier);
    let mut run = Run::new("ci", "main", &format!("{minutes_earlier:f>40}"), at);
    run.add_job("test", "linux-mi300");
    run.add_artifact("test-reports", zipped(tests));
    run
}

/// `acme/lib`, whose git repository is not to be had.
pub fn repo_with(runs: Vec<Run>) -> Repo {
    Repo { runs, ..Repo::new("acme/lib", "") }
}

/// The same tests as `pytest -v` prints them.
pub fn pytest_log(tests: &str) -> String {
    let (mut lines, mut summary) = (String::new(), String::new());
    for word in tests.split_whitespace() {
        let id = format!("tests/t.py::T::{}", word.trim_end_matches('!'));
        lines +=
            &format!("{id} {} [ 50%]\n", if word.ends_with('!') { "FAILED" } else { "PASSED" });
        if word.ends_with('!') {
            summary += &format!("FAILED {id} - RuntimeError: it broke\n");
        }
    }
    let (all, failed) = (lines.lines().count(), summary.lines().count());
    format!(
        "==== test session starts ====\ncollected {all} items\n\n{lines}\n==== short test summary info ====\n{summary}\
         ==== {failed} failed, {} passed in 1.00s ====\n",
        all - failed
    )
}

/// The same in gtest's words, of the suite `S`.
pub fn gtest_log(tests: &str) -> String {
    let cases = tests.split_whitespace().map(|word| match word.strip_suffix('!') {
        Some(name) => format!(
            "[ RUN      ] S.{name}\ns.cpp:1: Failure\ntoo far\n[  FAILED  ] S.{name} (1 ms)\n"
        ),
        None => format!("[ RUN      ] S.{word}\n[       OK ] S.{word} (1 ms)\n"),
    });
    let count = tests.split_whitespace().count();
    format!(
        "[==========] Running {count} tests from 1 test suite.\n{}[==========] {count} tests from 1 test suite ran. (2 ms total)\n",
        cases.collect::<String>()
    )
}

pub fn rocminfo(chip: &str) -> String {
    format!("Agent 2\n  Name:                    {chip}\n")
}

/// Like [`junit`], with the same message for each failure.
pub fn junit_failing_with(message: &str, tests: &str) -> String {
    regex::Regex::new(r"RuntimeError: \w+ broke")
        .unwrap()
        .replace_all(&junit(tests), regex::NoExpand(message))
        .into_owned()
}

pub const COMPILE_ERROR: &str = "gemm.cpp:12:3: error: unknown type name 'tile_t'";

/// The log of a build step that prints this, and of the clean-up after it.
pub fn failed_step(error: &str) -> String {
    format!(
        "##[group]Run ninja\n##[endgroup]\n{error}\nninja: build stopped: subcommand failed.\n\
         ##[error]Process completed with exit code 1.\nPost job cleanup.\nerror: cannot remove the folder"
    )
}

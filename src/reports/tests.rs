//! What real runners wrote for the toy suites in `tests/runners`, whole and damaged.

use std::path::PathBuf;

use crate::model::{Outcome, Report, Took};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/runners/output")
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(folder().join(name)).unwrap()
}

fn read(text: &str) -> Report {
    super::read(text.as_bytes()).unwrap()
}

/// Passed, failed, flaky, skipped and xfailed, and whether it is whole.
fn counts(report: &Report) -> ([i32; 5], bool) {
    (report.counts().to_array(), !report.truncated)
}

/// Each failure is a test, and a part of its message.
#[track_caller]
fn expect(name: &str, expected: [i32; 5], failures: &[(&str, &str)]) {
    let report = read(&text_of(name));
    assert_eq!(counts(&report), (expected, true), "{name}: {:?}", report.mismatch);
    let found = report.results.with_outcome(Outcome::Failed);
    assert_eq!(found.len(), failures.len(), "{name}");
    for ((test, result), (expected_test, part)) in found.iter().zip(failures) {
        assert_eq!(test.to_string(), *expected_test, "{name}");
        assert!(result.message().contains(part), "{name}: {}", result.message());
    }
}

fn gtest_forms(fault: &str) -> [String; 4] {
    let [xml, json, log] = ["xml", "json", "log"].map(|ending| format!("gtest-{fault}.{ending}"));
    [xml, json, log, format!("gtest-quiet-{fault}.log")]
}

#[test]
fn gtest_gives_the_same_in_each_form() {
    let cases = [("Axpy::Strided", "Which is: 6"), ("Solver::Lu", "the pivot is zero")];
    for (fault, expected, failures) in [
        ("none", [4, 0, 0, 1, 0], &[][..]),
        ("case", [2, 2, 0, 1, 0], &cases),
        ("setup", [3, 1, 0, 2, 0], &[("Solver", "the workspace is too small")]),
        ("teardown", [4, 1, 0, 1, 0], &[("Solver", "a stream is still busy")]),
        ("environment", [0, 1, 0, 5, 0], &[("Axpy", "no device answers")]),
        ("leak", [4, 1, 0, 1, 0], &[("Axpy", "device memory was leaked")]),
    ] {
        for name in gtest_forms(fault) {
            expect(&name, expected, failures);
        }
        let brief = read(&text_of(&format!("gtest-brief-{fault}.log")));
        assert_eq!(counts(&brief), (expected, true), "brief {fault}");
    }
}

#[test]
fn a_quiet_runner_tells_how_many_tests_of_each_suite_ran() {
    let sizes = |name| {
        let quiet = read(&text_of(name)).quiet;
        (
            Vec::from_iter(quiet.suites.iter().map(|(suite, size)| format!("{suite} {size}"))),
            quiet.nameless,
        )
    };
    assert_eq!(sizes("gtest-quiet-case.log"), (vec!["Axpy 3".into(), "Solver 1".into()], 0));
    assert_eq!(sizes("pytest-dots-none.log"), (vec!["test_ops.py 4".into()], 0));
    for name in ["gtest-brief-none.log", "pytest-quiet-case.log", "unittest-quiet-none.log"] {
        assert_eq!(sizes(name), (Vec::new(), 4), "{name}");
    }
    assert_eq!(sizes("gtest-none.log"), (Vec::new(), 0));
}

#[test]
fn catch2_gives_its_reasons_in_ctest_s_log_and_in_both_kinds_of_xml() {
    let failures = [
        ("ctest::Unit_absent", ""),
        ("ctest::Unit_allocate", "Error: out of memory"),
        ("ctest::Unit_launch", "Error: no kernel image"),
        ("ctest::Unit_peer", "peer access is off"),
        ("ctest::Unit_sum", "CHECK( total == 42 ) with expansion: 41 == 42"),
    ];
    for name in ["ctest-catch2.log", "ctest-catch2-verbose.log", "ctest-catch2.xml"] {
        expect(name, [1, 5, 0, 0, 0], &failures);
    }
    let own = read(&text_of("catch2.xml"));
    assert_eq!(counts(&own), ([1, 4, 0, 0, 1], true));
    let first = own.results.with_outcome(Outcome::Failed)[0].1.message();
    assert!(first.starts_with("Error: out of memory"), "{first}");
}

#[test]
fn catch2_s_own_console_names_its_passes_only_with_their_times() {
    // It does not say which of its failures is allowed.
    let failures = [
        ("catch2::Unit_allocate", "Error: out of memory"),
        ("catch2::Unit_known", "1 == 2"),
        ("catch2::Unit_launch", "Error: no kernel image"),
        ("catch2::Unit_peer", "peer access is off"),
        ("catch2::Unit_sum", "41 == 42"),
    ];
    for (name, unnamed) in [("catch2.log", 1), ("catch2-durations.log", 0)] {
        expect(name, [1, 5, 0, 0, 0], &failures);
        assert_eq!(read(&text_of(name)).unnamed.passed, unnamed);
    }
    expect("catch2-none.log", [1, 0, 0, 0, 0], &[]);
}

#[test]
fn lit_gives_the_same_with_and_without_its_passes() {
    for name in ["lit.log", "lit-succinct.log"] {
        let failure =
            ("TOY::lower.mlir", "lower.mlir:4:11: error: CHECK: expected string not found");
        expect(name, [1, 1, 0, 1, 1], &[failure]);
    }
}

#[test]
fn bazel_s_summary_has_the_last_word_and_a_cached_pass_did_not_run() {
    let failures = [
        ("//ops:dot_test", "The result is off by 3\n\nFailed cases: Dot.Large"),
        ("//ops:hang_test", "Timeout"),
        ("//ops:sharded_test", "error: no device"),
    ];
    expect("bazel.log", [2, 3, 1, 0, 0], &failures);
    expect("bazel-flaky.log", [1, 0, 1, 1, 0], &[]);
    assert!(!read(&text_of("bazel-flaky.log")).results.files.contains_key("//ops:cached_test"));
    expect(
        "bazel-sharded.xml",
        [0, 1, 0, 0, 0],
        &[("ops/sharded_test.sh::ops/sharded_test.sh", "no device")],
    );

    let whole = text_of("bazel.log");
    let without_summary = read(whole.split("INFO: Elapsed").next().unwrap());
    assert_eq!(counts(&without_summary), ([0, 3, 1, 0, 0], false));
    let unbuilt = text_of("bazel-flaky.log").replace("PASSED in 0.1s", "FAILED TO BUILD");
    assert_eq!(
        read(&unbuilt).mismatch.unwrap(),
        "Bazel did not run //ops:copy_test: FAILED TO BUILD."
    );
}

#[test]
fn ctest_s_entries_run_side_by_side_and_say_how_they_died() {
    let cases = [("Axpy::Strided", "Which is: 6"), ("Solver::Lu", "the pivot is zero")];
    expect("ctest-two-entries.log", [2, 2, 0, 1, 0], &cases);
    let all = [("Axpy::Huge", "SegFault"), cases[0], ("Solver", "too small"), cases[1]];
    expect("ctest-gtest.log", [3, 4, 0, 1, 0], &all);
    for name in ["ctest-pytest.log", "ctest-pytest.xml"] {
        expect(name, [0, 1, 0, 0, 0], &[("ctest::python_ops", "KeyError: 'no solver'")]);
    }
}

#[test]
fn pytest_and_unittest_give_the_same_whatever_their_tests_print() {
    let failure = [("test_ops.py::TestOps::test_conv", "KeyError: 'no solver'")];
    let logs = ["pytest", "pytest-dots", "pytest-quiet", "pytest-printing", "pytest-logging"];
    for form in logs.into_iter().chain(["unittest", "unittest-quiet"]) {
        expect(&format!("{form}-none.log"), [4, 0, 0, 1, 0], &[]);
        expect(&format!("{form}-case.log"), [3, 1, 0, 1, 0], &failure);
    }
    expect("pytest-xdist.log", [3, 1, 0, 1, 0], &failure);
    assert_eq!(read(&text_of("pytest-logging-none.log")).unnamed.total(), 0);

    expect("pytest-retry.log", [3, 0, 1, 1, 0], &[]);
    let retried = read(&text_of("pytest-retry.log"));
    let flaky = retried.results.with_outcome(Outcome::Flaky);
    assert_eq!(flaky[0].1.message(), "OSError: the stream was busy");
}

#[test]
fn a_wrapper_gives_way_to_its_error_in_each_of_pytest_s_forms() {
    let failure =
        [("test_ops.py::TestOps::test_matmul", "RuntimeError: HIPBLAS_STATUS_ALLOC_FAILED")];
    for ending in ["log", "xml", "json", "jsonl"] {
        expect(&format!("pytest-wrapped.{ending}"), [3, 1, 0, 1, 0], &failure);
    }
}

#[test]
fn a_session_that_stopped_early_is_incomplete() {
    for ending in ["log", "json", "jsonl"] {
        for fault in ["internal", "interrupt"] {
            let report = read(&text_of(&format!("pytest-{fault}.{ending}")));
            assert_eq!(counts(&report), ([1, 0, 0, 0, 0], false), "{fault}.{ending}");
        }
    }
    for name in ["pytest-internal.xml", "pytest-first-failure.log", "pytest-quiet-crash.log"] {
        assert_eq!(counts(&read(&text_of(name))), ([1, 1, 0, 0, 0], false), "{name}");
    }
}

#[test]
fn what_the_totals_have_and_the_lines_lack_is_counted_without_a_name() {
    for (name, lost, expected) in [
        ("gtest-case.log", "Solver.Lu", "gtest counts 2 failures, and 1 could be read."),
        ("gtest-none.log", "OK ] Axpy.Small", "gtest counts 5 tests, and 4 could be read."),
        ("ctest-plain.log", "blas_crash", "ctest counts 4 failures, and 3 could be read."),
        ("pytest-case.log", "test_conv", "pytest counts 1 failure, and 0 could be read."),
        ("pytest-none.log", "test_conv", "pytest counts 4 tests, and 3 could be read."),
        ("unittest-case.log", "test_conv", "unittest counts 1 failure, and 0 could be read."),
        ("gtest-none.xml", "\"Small\"", "The XML counts 3 tests, and 2 could be read."),
    ] {
        let whole = text_of(name);
        let kept = Vec::from_iter(whole.lines().filter(|line| !line.contains(lost)));
        let report = read(&kept.join("\n"));
        assert_eq!(report.mismatch.as_deref(), Some(expected), "{name}");
        assert_eq!(counts(&report), (read(&whole).counts().to_array(), false), "{name}");
        assert_eq!(report.unnamed.total(), 1, "{name}");
    }
}

#[test]
fn a_step_that_fails_after_green_tests_is_not_all_well() {
    let log = text_of("gtest-none.log") + "##[error]Process completed with exit code 139.";
    assert!(read(&log).mismatch.unwrap().contains("exit code 139"));
    let later_step = log.replace("##[error]", "##[group]Run upload\n##[error]");
    assert!(!read(&later_step).truncated);
}

/// The words with which a runner's own totals or exit status say that it failed.
fn says_failed(text: &str) -> bool {
    crate::recognize::regex!(
        r#"(?mx) ^=*\ ?[1-9]\d*\ failed,.*\ in\ [\d.]+s\ ?=*$ | ^FAILED\ \(errors=\d.*\)$
        | ^\d+%\ tests\ passed,\ [1-9]\d*\ tests\ failed\ out\ of\ \d+$
        | ^\[\ \ FAILED\ \ \]\ \d+\ tests?,\ listed\ below:$
        | <testsuite\ [^>]*\b(failures|errors)="[1-9] | ^\ {6}"failures":\ [1-9],$
        | ^Executed\ \d+\ out\ of\ \d+\ tests:.*\ [1-9]\ fail\ locally\.$ | ^test\ cases:\ \d+\ .*\|\ [1-9]\ failed(\ \||$)
        | "exitcode":\ [123], | \{"exitstatus":\ [123],"#
    )
    .is_match(text)
}

/// As logs suffer: lines are lost, cut, doubled, swapped, or run into other output.
fn damaged(text: &str, random: &mut fastrand::Rng) -> String {
    // pytest writes its XML and JSON on one line.
    let text = text.replace("><", ">\n<").replace("}, {", "},\n{");
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    for _ in 0..random.usize(1..=8) {
        let at = random.usize(..lines.len());
        let other = random.usize(..lines.len());
        let middle = lines[at].floor_char_boundary(random.usize(..=lines[at].len()));
        match random.u8(..8) {
            0 | 1 if lines.len() > 1 => drop(lines.remove(at)),
            2 if at.abs_diff(other) < lines.len() - 1 => {
                drop(lines.drain(at.min(other)..at.max(other)))
            }
            3 => lines[at].truncate(middle),
            4 => lines[at].insert_str(middle, "warning: the clock is slow"),
            5 => lines.insert(other, lines[at].clone()),
            6 => lines.swap(at, other),
            _ => {
                lines[at] = lines[at].replacen("FAILED", "PASSED", 1).replacen("failure", "note", 1)
            }
        }
    }
    lines.join("\n")
}

#[test]
fn no_damage_makes_a_run_that_says_failed_read_as_complete_and_green() {
    let rounds =
        std::env::var("GFXTRIAGE_TEST_MUTATIONS").map_or(100, |count| count.parse().unwrap());
    let mut paths = Vec::from_iter(folder().read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let mut random = fastrand::Rng::with_seed(15);
    let mut checked = 0;
    for path in paths {
        let whole = std::fs::read_to_string(&path).unwrap();
        for _ in 0..if says_failed(&whole) { rounds } else { 0 } {
            let text = damaged(&whole, &mut random);
            let Ok(report) = super::read(text.as_bytes()) else { continue };
            if says_failed(&text) {
                checked += 1;
                let is_green = !report.truncated && report.counts().failed == 0;
                assert!(!is_green, "{} reads as green:\n{text}", path.display());
            }
        }
    }
    assert!(checked > 20 * rounds, "only {checked} damaged runs still said that they failed");
}

fn millis_of(report: &Report) -> Vec<(String, Option<u32>)> {
    let ran = [Outcome::Passed, Outcome::Failed].map(|one| report.results.with_outcome(one));
    let times = ran.into_iter().flatten();
    times.map(|(test, result)| (test.leaf().into(), result.took.map(Took::millis))).collect()
}

#[test]
fn each_format_that_has_times_gives_them_and_leaves_out_an_impossible_one() {
    let stage = |test, when, seconds| {
        format!(
            "{{\"$report_type\": \"TestReport\", \"nodeid\": \"t.py::{test}\", \"when\": \"{when}\", \
             \"outcome\": \"passed\", \"duration\": {seconds}}}\n"
        )
    };
    let stages = [
        stage("a", "setup", "0.5"),
        stage("a", "call", "2"),
        stage("a", "teardown", "0"),
        stage("b", "call", "1e999"),
        stage("b", "teardown", "null"),
    ];
    let session = |lines| format!("=== test session starts ===\n{lines}\n=== 2 passed in 3s ===\n");
    for text in [
        r#"<testsuite><testcase classname="S" name="a" time="2.5"/>
           <testcase classname="S" name="b" time="-1"/></testsuite>"#,
        r#"{"testsuites": [{"name": "S", "testsuite": [{"name": "a", "status": "RUN", "time": "2.5s"},
           {"name": "b", "status": "RUN", "time": [1]}]}]}"#,
        r#"{"exitcode": 0, "created": 0, "tests": [
           {"nodeid": "t.py::a", "outcome": "passed", "setup": {"duration": 0.5}, "call": {"duration": 2}},
           {"nodeid": "t.py::b", "outcome": "passed", "setup": {"duration": 0}, "call": {"duration": 1e999}}]}"#,
        &stages.concat(),
        "test_file,test_class,test_name,status_rocm,running_time_rocm,status_cuda\n\
         test_t,C,a,PASSED,2.5,PASSED\ntest_t,C,b,PASSED,,PASSED\n",
        "[ RUN      ] S.a\n[       OK ] S.a (2500 ms)\n[ RUN      ] S.b\n[       OK ] S.b (-4 ms)\n",
        "Test project /b\n1/2 Test #1: a ...   Passed  2.50 sec\n2/2 Test #2: b ...   Passed  9999999.00 sec\n",
        &session("t.py::a PASSED [2.5000s] [ 50%]\nt.py::b PASSED [100%]"),
        &session("[gw0] [ 50%] PASSED [2.5000s] t.py::a\n[gw1] [100%] PASSED t.py::b"),
        &session(
            "t.py::a PASSED\nt.py::b PASSED\n=== slowest 2 durations ===\n\
             2.00s call     t.py::a\n0.50s setup    t.py::a",
        ),
    ] {
        let mut report = read(text);
        if let Some(mut sheet) = report.comparisons.pop() {
            report.results = sheet.rocm.remove("default").unwrap();
        }
        assert_eq!(millis_of(&report), [("a".into(), Some(2500)), ("b".into(), None)], "{text}");
    }
}

#[test]
fn a_report_s_properties_give_the_facts_that_are_known_and_no_others() {
    for text in [
        r#"<testsuite><properties><property name="rocm_version" value="7.1.0"/>
           <property name="user.home" value="/home/ci"/><property name="driver" value="?"/></properties>
           <testcase classname="S" name="a"/></testsuite>"#,
        r#"<testsuites rocm="7.1.0"><testsuite><testcase classname="S" name="a"/></testsuite></testsuites>"#,
        r#"{"ROCM_VERSION": "7.1.0", "kernel": {}, "testsuites": []}"#,
        r#"{"exitcode": 0, "created": 0, "environment": {"ROCm": "7.1.0", "Token": "x"}, "tests": []}"#,
    ] {
        assert_eq!(Vec::from_iter(read(text).environment.facts()), [("rocm", "7.1.0")], "{text}");
    }
}

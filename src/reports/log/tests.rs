use crate::model::{Outcome, Report};

const FAULT: &str =
    "Memory access fault by GPU node-1 (Agent handle: 0x1) on address 0x2. Reason: Unknown.";

fn read(log: &str) -> Report {
    crate::reports::read(log.replace("$FAULT", FAULT).as_bytes()).unwrap()
}

/// Each result as `outcome id message`, the worst first.
fn results(log: &str) -> Vec<String> {
    let report = read(log);
    let outcomes =
        [Outcome::Failed, Outcome::Flaky, Outcome::Passed, Outcome::Xfailed, Outcome::Skipped];
    let all = outcomes.into_iter().flat_map(|outcome| report.results.with_outcome(outcome));
    all.map(|(test, result)| {
        format!("{} {test} {}", result.outcome, result.message())
            .replace(FAULT, "$FAULT")
            .trim()
            .to_owned()
    })
    .collect()
}

#[test]
fn pytest_is_read_through_stamps_and_colours_and_not_fooled_by_output() {
    let log = "\u{feff}2026-03-01T08:00:00.1234567Z \x1b[1m=== test session starts ===\x1b[0m\r
2026-03-01T08:00:01.1234567Z t/a.py::C::odd[x PASSED [] <- base.py \x1b[31mFAILED\x1b[0m [ 25%]\r
t/a.py::loud some output
more outputPASSED [ 50%]
t/a.py::off SKIPPED [0.01s] (needs 2 GPUs (found 1)) [ 75%]
t/a.py::C::sub SUBFAILED(i=1) [100%]
t/a.py::C::sub PASSED [100%]
=== FAILURES ===
___ C.sub (i=1) ___
E   ValueError: the whole message
--- Captured stdout call ---
t/ghost.py::ghost FAILED
[  FAILED  ] Ghost.Case (0 ms)
=== short test summary info ===
SUBFAILED(i=1) t/a.py::C::sub - ValueError: the wh...
=== 2 failed, 2 passed, 1 skipped in 0.1s ===";
    assert_eq!(
        results(&log.replace("[] <- base.py", "[]")),
        [
            "failed t/a.py::C::odd[x PASSED []",
            "failed t/a.py::C::sub ValueError: the whole message",
            "passed t/a.py::loud",
            "skipped t/a.py::off needs 2 GPUs (found 1)"
        ]
    );
    assert_eq!(read(log).started_at.unwrap().date_naive().to_string(), "2026-03-01");
}

#[test]
fn a_quiet_run_counts_what_it_does_not_name() {
    let report = read(
        "..F.s [100%]\n=== FAILURES ===\n___ C.bad ___\nE   KeyError: 1\nt/test_a.py:3: KeyError\n1 failed, 3 passed, 1 skipped in 0.1s",
    );
    assert_eq!(
        (report.counts().to_string().as_str(), report.truncated),
        ("3 passed, 1 failed, 0 flaky, 1 skipped, 0 xfailed", false)
    );
    assert_eq!(
        report.results.with_outcome(Outcome::Failed)[0].0.to_string(),
        "t/test_a.py::C::bad"
    );
}

#[test]
fn the_test_in_flight_fails_with_the_line_that_explains_it() {
    let start = "=== test session starts ===\n";
    let died = "\nFatal Python error: Aborted\n##[error]Process completed with exit code 134.";
    assert_eq!(results(&format!("{start}t/a.py::x $FAULT{died}")), ["failed t/a.py::x $FAULT"]);
    assert_eq!(results(&format!("{start}t/a.py ..$FAULT{died}")), ["failed t/a.py $FAULT"]);
    assert_eq!(results(&format!("[ RUN      ] S.x\n$FAULT{died}")), ["failed S::x $FAULT"]);
    assert_eq!(
        results(&format!("test_x (m.C.test_x) ... $FAULT{died}")),
        ["failed m.py::C::test_x $FAULT"]
    );
    let timeout = "The action 'Test' has timed out after 60 minutes.";
    assert_eq!(
        results(&format!("    Start 1: slow\n##[error]{timeout}")),
        [format!("failed ctest::slow {timeout}")]
    );
    let workers = "scheduling tests via LoadScheduling\nt/a.py::x\nt/a.py::y\n$FAULT\n[gw0] node down: Not properly terminated\n\
        [gw0] [ 50%] FAILED t/a.py::x\n[gw1] [100%] PASSED t/a.py::y\n=== 1 failed, 1 passed in 1s ===";
    assert_eq!(
        results(&format!("{start}{workers}")),
        ["failed t/a.py::x $FAULT", "passed t/a.py::y"]
    );
}

#[test]
fn a_cancelled_job_blames_no_test() {
    let log = "=== test session starts ===\nt/a.py::x PASSED\nt/a.py::y \n##[error]The operation was canceled.";
    assert_eq!((results(log), read(log).truncated), (vec!["passed t/a.py::x".to_owned()], true));
}

#[test]
fn pytorch_retries_in_new_processes_and_fails_whole_files() {
    let log = "Running test_a 1/1 ... [2026-03-01]
=== test session starts ===
test_a.py::C::x $FAULT
Got exit code -6 (SIGIOT)
=== test session starts ===
test_a.py::C::x PASSED [0.1s] [100%]
=== 1 passed in 1s ===
FAILED CONSISTENTLY: test/test_a.py::C::unseen
test_a 1/1 failed!
Running sub/test_b 1/2 ... [2026-03-01]
ImportError: no triton
sub/test_b 1/2 failed!";
    assert_eq!(
        results(log),
        [
            "failed sub/test_b.py ImportError: no triton",
            "failed test_a.py::C::unseen",
            "flaky test_a.py::C::x $FAULT"
        ]
    );
}

#[test]
fn gtest_cases_inside_ctest_take_their_program_s_place() {
    let log = "Test project /b
    Start 1: blas_suite
    Start 2: fft_suite
1: [ RUN      ] Q/Gemm.Size/0
2: [ RUN      ] Fft.Small
1: gemm.cpp:4: Failure
1: too far
2: [       OK ] Fft.Small (0 ms)
1: [  FAILED  ] Q/Gemm.Size/0, where GetParam() = 0x55 (1 ms)
1: [ RUN      ] Q/Gemm.Size/1
1/3 Test #1: blas_suite .....***Timeout   9.00 sec
2/3 Test #2: fft_suite ......***Failed    1.00 sec
    Start 3: Own.Case
3: [ RUN      ] Own.Case
3: [       OK ] Own.Case (0 ms)
3/3 Test #3: Own.Case .......   Passed    0.01 sec
33% tests passed, 2 tests failed out of 3
The following tests FAILED:
\t  1 - blas_suite (Timeout)
\t  2 - fft_suite (Failed)";
    assert_eq!(
        results(log),
        [
            "failed Fft fft_suite ended as Failed, with no failed case",
            "failed Q/Gemm::Size/0 gemm.cpp:4\ntoo far",
            "failed Q/Gemm::Size/1 Timeout",
            "passed Fft::Small",
            "passed ctest::Own.Case",
        ]
    );
}

#[test]
fn unittest_without_v_and_the_gpus_of_a_job() {
    let equals = "=".repeat(70);
    let dashes = "-".repeat(70);
    let log = format!(
        "  Name:   gfx1103\n..Fs\n{equals}\nFAIL: test_x (m.C.test_x) (i=1)\n{dashes}\nTraceback (most recent call last):\n  \
         File \"m.py\", line 1, in test_x\nAssertionError: no\n\n{dashes}\nRan 4 tests in 0.1s\n\nFAILED (failures=1, skipped=1)"
    );
    assert_eq!(results(&log), ["failed m.py::C::test_x AssertionError: no"]);
    assert_eq!(
        (read(&log).counts().passed, read(&log).environment.chips()),
        (2, vec!["gfx1103".to_owned()])
    );
}

#[test]
fn ctest_on_windows_and_with_its_start_lost() {
    let log = "Test project D:/b
1/2 Test #1: fft.plan .......Exit code 0xc0000409
***Exception:   0.50 sec
2/2 Test #2: fft.run ........   Passed    0.10 sec
50% tests passed, 1 tests failed out of 2
The following tests FAILED:
\t  1 - fft.plan (Exit code 0xc0000409
)";
    assert_eq!(
        results(log),
        ["failed ctest::fft.plan Exit code 0xc0000409", "passed ctest::fft.run"]
    );
    let end = "80% tests passed, 2 tests failed out of 10\nThe following tests FAILED:\n\
               \t  4 - a (Timeout)\nErrors while running CTest\n\t  9 - b (Failed)";
    assert_eq!(results(end), ["failed ctest::a Timeout", "failed ctest::b Failed"]);
    assert!(!read(log).truncated && !read(end).truncated);
}

#[test]
fn windows_has_its_own_words_for_a_crash() {
    let gtest = "[ RUN      ] S.x\nloading\nunknown file: error: SEH exception with code 0xc0000094\n\
                 [  FAILED  ] S.x (1 ms)";
    assert_eq!(results(gtest), ["failed S::x unknown file\nSEH exception with code 0xc0000094"]);
    let pytest = "=== test session starts ===\nt\\a.py::x Windows fatal exception: stack overflow";
    assert_eq!(results(pytest), ["failed t/a.py::x Windows fatal exception: stack overflow"]);
}

#[test]
fn a_second_gtest_program_is_a_retry_only_if_it_runs_nothing_but_failed_cases() {
    let program = |verdicts: &[(&str, &str)]| {
        let case = |(tag, name): &(&str, &str)| {
            format!("[ RUN      ] S.{name}\n[{tag}] S.{name} (1 ms)\n")
        };
        let cases: String = verdicts.iter().map(case).collect();
        format!("[==========] Running\n{cases}[==========] {} tests ran.\n", verdicts.len())
    };
    let (passed, failed) = ("       OK ", "  FAILED  ");
    let first = program(&[(passed, "a"), (failed, "b")]);
    assert_eq!(results(&(first.clone() + &program(&[(passed, "b")])))[0], "flaky S::b");
    assert_eq!(results(&(first + &program(&[(passed, "a"), (passed, "b")])))[0], "failed S::b");
}

#[test]
fn names_that_change_with_every_run_are_one_test_with_the_worst_outcome() {
    let log = "t/a.py::x[0b6c1f3e-8a1d-4c55-9d0e-2f7a6b3c4d5e] FAILED [ 50%]
t/a.py::x[7d2e9a10-3b4c-4f6a-8e1d-5c9b0a7f6e21] PASSED [100%]";
    assert_eq!(results(log), ["failed t/a.py::x[<id>]"]);
}

const MIGRAPHX: &str = "[   RUN    ] add<float>
[ COMPLETE ] add<float> (1500ms)
[   RUN    ] gemm
void gemm()
/src/test/gemm.cpp:9:
    FAILED: result == gold [ 1 == 2 ]
[  FAILED  ] gemm (0.2ms): Test failure
[==========] 2 tests ran
[  FAILED  ] 1 tests failed
[  FAILED  ] gemm";

#[test]
fn migraphx_s_cases_are_read_alone_and_inside_ctest() {
    let failure = "failed migraphx::gemm Failed: result == gold [ 1 == 2 ]";
    let numbered = Vec::from_iter(MIGRAPHX.lines().map(|line| format!("1: {line}"))).join("\n");
    let in_ctest = format!(
        "Test project /b\n Start 1: test_ops\n{numbered}\n1/1 Test #1: test_ops ...***Failed 2.0 sec\n\
         0% tests passed, 1 tests failed out of 1"
    );
    for log in [MIGRAPHX, &in_ctest] {
        assert_eq!(results(log), [failure, "passed migraphx::add<float>"]);
        assert!(!read(log).truncated && read(log).unnamed.total() == 0);
    }
    let crash = results("[   RUN    ] a\n[ COMPLETE ] a\n[   RUN    ] b\n$FAULT");
    assert_eq!(crash, ["failed migraphx::b $FAULT", "passed migraphx::a"]);
}

/// Each stage with its number of passed and of failed tests. The one that stopped the build has a `!`.
fn stages(console: &str) -> Vec<String> {
    let console = crate::reports::read_console(console.as_bytes(), &Default::default()).unwrap();
    let describe = |(index, stage): (usize, &super::ConsoleStage)| {
        let counts = stage.log.report.counts();
        let mark = if index == console.stopped_in || stage.has_failed { "!" } else { "" };
        format!("{}{mark} {} {}", stage.path.join("/"), counts.passed, counts.failed)
    };
    console.stages.iter().enumerate().map(describe).collect()
}

#[test]
fn a_console_s_lines_go_to_their_stage_where_that_can_be_told() {
    let stage = |name: &str, text: &str| {
        format!("[Pipeline] stage\n[Pipeline] {{ ({name})\n{text}\n[Pipeline] }}\n")
    };
    let in_turn = stage("Build", "make")
        + &stage("gfx90a", MIGRAPHX)
        + &stage("Declarative: Post Actions", "mail");
    assert_eq!(
        stages(&in_turn),
        [" 0 0", "Build 0 0", "gfx90a! 1 1", "Declarative: Post Actions 0 0"]
    );

    let side_by_side = |text: &str| {
        let branches = "[Pipeline] { (Branch: A)\n[Pipeline] { (Branch: B)";
        let ends = "[Pipeline] }\n[Pipeline] }\nFailed in branch B\n[Pipeline] // parallel";
        stages(&stage("Test", &format!("[Pipeline] parallel\n{branches}\n{text}\n{ends}")))
    };
    assert_eq!(side_by_side(MIGRAPHX), [" 0 0", "Test! 1 1", "Test/A 0 0", "Test/B! 0 0"]);
    let named =
        Vec::from_iter(MIGRAPHX.lines().map(|line| format!("[B] {line}\n[A] noise"))).join("\n");
    assert_eq!(side_by_side(&named)[3], "Test/B! 1 1");
}

#[test]
fn a_killed_catch2_program_is_not_covered_up_by_the_next() {
    let passing = "Randomness seeded to: 2\nAll tests passed (2 assertions in 2 test cases)\n";
    let log = format!("Randomness seeded to: 1\n$FAULT\n{passing}");
    assert_eq!(results(&log), ["failed catch2 $FAULT"]);
    assert!(read(&log).truncated);
    assert!(!read(&format!("Randomness seeded to: 1\nNo tests ran\n{passing}")).truncated);
}

#[test]
fn a_catch2_name_that_was_cut_with_a_hyphen_is_joined() {
    let (rule, start) = ("-".repeat(79), "a".repeat(78));
    let log = format!("Randomness seeded to: 1\n{rule}\n{start}-\nb c\n{rule}\nt.cpp:3: FAILED:\n");
    assert!(results(&log)[0].starts_with(&format!("failed catch2::{start}b c ")));
}

#[test]
fn a_cut_bazel_log_keeps_the_failures_that_it_names() {
    let log = "FAIL: //x:a (see /out/a/test.log)\nFAIL: //x:b (Exit 1) (see /out/b/test.log)\n\
        //x:b    FLAKY, failed in 1 out of 2 in 0.1s\n";
    assert_eq!(results(log), ["failed //x:a Failed", "flaky //x:b Failed"]);
    assert!(read(log).truncated);
}

#[test]
fn lit_is_whole_when_quiet_and_not_when_it_stops_early() {
    let start = "-- Testing: 2 of 9 tests, 1 workers --\nFAIL: S :: a.t (1 of 2)\n";
    let end = "Total Discovered Tests: 9\n  Excluded: 7 (77%)\n  Skipped : 1 (11%)\n  Failed  : 1 (11%)\n";
    let quiet = read(&format!("{start}{end}"));
    assert_eq!((quiet.counts().to_array(), quiet.truncated), ([0, 1, 0, 1, 0], false));
    let stop = "warning: reached timeout, skipping remaining tests\n";
    assert!(read(&format!("{start}{stop}{end}")).truncated);
}

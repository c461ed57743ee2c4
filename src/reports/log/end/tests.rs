use super::*;
use crate::reports::{LogQuestions, read_job_log};

const EXIT: &str = "##[error]Process completed with exit code 1.";

fn end_with(search: EndSearch, lines: &[&str]) -> Option<LogEnd> {
    let questions = LogQuestions { end: Some(search), ..LogQuestions::default() };
    read_job_log(lines.join("\n").as_bytes(), &questions).unwrap().end
}

fn end_of(lines: &[&str]) -> LogEnd {
    end_with(EndSearch::default(), lines).unwrap()
}

#[test]
fn a_build_gives_its_first_compile_error_however_long_it_goes_on() {
    let building = vec!["[7/900] Building CXX object x.o"; 800];
    let errors = ["FAILED: k.o", "k.cpp:3:1: error: unknown type 'Wave'", "k.cpp:9:1: error: more"];
    let end = end_of(&[&errors[..], &building, &["ninja: build stopped: x.", EXIT]].concat());
    assert_eq!(end.key_line, "k.cpp:3:1: error: unknown type 'Wave'");
    assert_eq!(end.shape, LineShape::CompileError);
    assert!(end.excerpt.starts_with("FAILED: k.o\n") && end.excerpt.ends_with(EXIT));
    assert!(end.excerpt.lines().count() < 60);
}

#[test]
fn the_exception_outweighs_its_wrapper_and_the_clean_up() {
    let end = end_of(&[
        "##[group]Run python fetch.py",
        "echo 'ERROR: only in the script'",
        "##[endgroup]",
        "KeyError: 'gfx950'",
        "subprocess.CalledProcessError: Command 'fetch' returned non-zero exit status 1.",
        EXIT,
        "##[group]Run actions/upload-artifact@v4",
        "##[endgroup]",
        "##[error]No files were found.",
        "Post job cleanup.",
        "fatal: not a git repository",
    ]);
    assert_eq!((&*end.key_line, &*end.command), ("KeyError: 'gfx950'", "python fetch.py"));
}

#[test]
fn gtest_s_failed_check_outweighs_its_list_of_failed_tests() {
    let failure = [
        "fft.cpp:7: Failure",
        "HIP error 98: invalid device function",
        "[  FAILED  ] Fft.A (1 ms)",
    ];
    let passing = vec!["[       OK ] Fft.B (1 ms)"; 400];
    let summary = ["[  FAILED  ] 1 test, listed below:", "[  FAILED  ] Fft.A", EXIT];
    let end = end_of(&[&failure[..], &passing, &summary].concat());
    assert_eq!(end.key_line, "HIP error 98: invalid device function");
    assert_eq!(end_of(&summary).key_line, "[  FAILED  ] Fft.A");
}

#[test]
fn an_error_that_was_survived_gives_way_to_a_recent_one() {
    let chatter = vec!["step done"; 400];
    let end = end_of(&[&["OSError: no cache"], &chatter[..], &["error: bad index", EXIT]].concat());
    assert_eq!(end.key_line, "error: bad index");
}

#[test]
fn a_step_that_was_allowed_to_fail_is_passed_over() {
    let lines = [
        "2026-01-31T08:00:00.0000000Z error: optional check",
        "2026-01-31T08:00:00.0000000Z ##[error]Process completed with exit code 1.",
        "2026-01-31T08:05:00.0000000Z error: the real one",
        "2026-01-31T08:05:00.0000000Z ##[error]Process completed with exit code 2.",
    ];
    let failed_step_began = "2026-01-31T08:01:00Z".parse().ok();
    let end = end_with(EndSearch { failed_step_began, patterns: Vec::new() }, &lines);
    assert_eq!(end.unwrap().key_line, "error: the real one");
}

#[test]
fn a_configured_pattern_outweighs_every_shape() {
    let patterns = vec![Regex::new("^lease lost").unwrap()];
    let lines = ["lease lost on card 3", "RuntimeError: no device", EXIT];
    let end = end_with(EndSearch { patterns, failed_step_began: None }, &lines);
    assert_eq!(end.unwrap().key_line, "lease lost on card 3");
}

#[test]
fn a_step_without_an_error_gives_its_last_words_or_its_exit_code() {
    assert_eq!(
        end_of(&["the stack is too deep", "+ exit 1", EXIT]).key_line,
        "the stack is too deep"
    );
    assert_eq!(end_of(&[EXIT]).shape, LineShape::Bare);
    assert_eq!(end_with(EndSearch::default(), &[]), None);
}

#[test]
fn a_log_that_ends_well_is_not_marked_as_failed() {
    assert!(!end_of(&["ValueError: expected by the test", "Post job cleanup."]).is_marked_failed);
    assert!(!end_of(&["all good"]).is_marked_failed);
    assert!(end_of(&["ValueError: and the log breaks off"]).is_marked_failed);
}

#[test]
fn the_instructions_may_follow_the_failed_step() {
    let end = end_of(&[EXIT, "To reproduce this failure, run:", "  cd x", "  ./t --all", "Done"]);
    assert_eq!(end.reproduce.as_deref(), Some("cd x\n./t --all"));
}

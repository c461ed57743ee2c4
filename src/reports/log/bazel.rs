//! Bazel's console. A test is a whole target, since a target that passes names none of its cases.

use std::collections::BTreeMap;

use super::{Dialect, Ending, Log};
use crate::{
    model::{Outcome, TestResult, Took, text::few},
    recognize::{errors, regex},
    reports::{
        text::{self, Transcript},
        totals::Totals,
    },
};

const FORMAT: &str = "bazel-log";
const CASES_NAMED: usize = 10;

/// One `bazel test`.
#[derive(Default)]
pub struct Bazel {
    /// The target whose output is being printed.
    printing: Option<(String, Transcript)>,
    /// By target, what the first failed try of it printed.
    errors: BTreeMap<String, TestResult>,
    verdicts: BTreeMap<String, Verdict>,
}

struct Verdict {
    status: String,
    is_cached: bool,
    took: Option<Took>,
}

impl Dialect for Bazel {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some((_, output)) = &mut self.printing {
            if line.len() == 80 && line.bytes().all(|byte| byte == b'=') {
                self.end_output(log);
            } else {
                output.push_line(line);
            }
        } else if let Some(label) = output_heading(line) {
            log.in_run(FORMAT);
            self.printing = Some((label.to_owned(), Transcript::default()));
        } else if let Some((label, verdict)) = verdict(line) {
            log.in_run(FORMAT);
            self.verdicts.insert(label.to_owned(), verdict);
        } else if let Some(label) = failed_try(line) {
            log.in_run(FORMAT);
            let so_far = Verdict { status: "FAILED".into(), is_cached: false, took: None };
            self.verdicts.entry(label.to_owned()).or_insert(so_far);
        } else if let Some(stated) = totals(line) {
            log.in_run(FORMAT);
            self.finish(Some(stated), log);
            log.run_finished();
        }
        self.printing.is_some()
    }

    fn process_ended(&mut self, _: Ending<'_>, log: &mut Log) {
        self.end_output(log);
        log.has_lost_a_run |= !self.verdicts.is_empty() || !self.errors.is_empty();
        self.finish(None, log);
    }
}

impl Bazel {
    fn end_output(&mut self, log: &mut Log) {
        let Some((label, output)) = self.printing.take() else { return };
        let mut error = failure_in(&output);
        // With `--test_output=all`, a shard that passed can come before one that failed.
        let says_more = |known: &TestResult| known.message() == "Failed";
        if self.errors.get(&label).is_none_or(says_more) {
            log.ration(&mut error);
            self.errors.insert(label, error);
        }
    }

    fn finish(&mut self, stated: Option<Totals>, log: &mut Log) {
        let mut errors = std::mem::take(&mut self.errors);
        let mut read = Totals::default();
        for (label, verdict) in std::mem::take(&mut self.verdicts) {
            // Its pass is that of an earlier job, which may have had another GPU.
            if verdict.is_cached && verdict.status == "PASSED" {
                log.report.unnamed.skipped = log.report.unnamed.skipped.saturating_add(1);
                continue;
            }
            let Some(result) = verdict.result(errors.remove(&label), log) else {
                log.report.doubt(format!("Bazel did not run {label}: {}.", verdict.status));
                continue;
            };
            let failed = i32::from(result.outcome == Outcome::Failed);
            read = read + Totals { tests: result.outcome.ran().into(), failed };
            log.report.results.record_beside(&label, "", result.taking(verdict.took));
        }
        let Some(stated) = stated else { return };
        let missing = Totals { tests: 0, ..stated }.compare(read, "Bazel", &mut log.report);
        // A terse summary leaves out the passes.
        let unnamed = (stated - read - missing).tests;
        log.report.unnamed.passed = log.report.unnamed.passed.saturating_add(unnamed);
    }
}

impl Verdict {
    /// `None` for a target that should have run and did not.
    fn result(&self, error: Option<TestResult>, log: &mut Log) -> Option<TestResult> {
        let with_error = |outcome| match &error {
            Some(error) => TestResult { outcome, ..error.clone() },
            None => text::failure(outcome, "Failed", ""),
        };
        Some(match self.status.as_str() {
            "PASSED" => TestResult::bare(Outcome::Passed),
            "SKIPPED" => log.reasons.skipped(""),
            "FLAKY" => with_error(Outcome::Flaky),
            "FAILED" => with_error(Outcome::Failed),
            "TIMEOUT" => {
                let output = error.as_ref().map(TestResult::trace).unwrap_or_default();
                text::crash(&output, "Timeout")
            }
            _ => return None,
        })
    }
}

/// The first error in what a target printed, and then the names of its failed cases.
fn failure_in(output: &str) -> TestResult {
    let mut message = errors::of_program(output, "Failed");
    let failed = regex!(r"(?m)^\[  FAILED  \] ([^\s,]+\.[^\s,]+).* ms\)$").captures_iter(output);
    let cases = Vec::from_iter(failed.map(|parts| parts[1].to_owned()));
    if !cases.is_empty() {
        message += &format!("\n\nFailed cases: {}", few(&cases, CASES_NAMED));
    }
    text::failure(Outcome::Failed, &message, output)
}

fn output_heading(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("==================== Test output for ")?;
    rest.strip_suffix(':')?.split(' ').next().map(plain_label)
}

/// A row of the summary, or the line that a bad target gets as soon as it has ended.
fn verdict(line: &str) -> Option<(&str, Verdict)> {
    if let Some((status, label)) =
        line.strip_suffix(" (Summary)").and_then(|it| it.split_once(": "))
    {
        let verdict = Verdict { status: status.to_owned(), is_cached: false, took: None };
        return label.contains("//").then_some((plain_label(label), verdict));
    }
    let row = regex!(
        r"(?x) ^((?:@[\w@.~+-]*)?//\S+) \ + (\(cached\)\ |\(\d+/\d+\ cached\)\ )?
        (PASSED|FAILED\ TO\ BUILD|FAILED|TIMEOUT|FLAKY|SKIPPED|NO\ STATUS|INCOMPLETE|REMOTE\ FAILURE)
        (?:,\ failed)? (?:\ in\ \d+\ out\ of\ \d+)? (?:\ in\ ([\d.]+)s)?$"
    );
    let parts = line.starts_with(['/', '@']).then(|| row.captures(line))??;
    let verdict = Verdict {
        status: parts[3].to_owned(),
        is_cached: parts.get(2).is_some_and(|cached| cached.as_str() == "(cached) "),
        took: parts.get(4).and_then(|seconds| Took::parse(seconds.as_str())),
    };
    Some((plain_label(parts.get(1)?.as_str()), verdict))
}

/// `FAIL: //ops:dot_test (see /out/test.log)`, which counts only if the summary is lost.
fn failed_try(line: &str) -> Option<&str> {
    let (label, rest) = line.strip_prefix("FAIL: ")?.split_once(' ')?;
    (label.contains("//") && rest.contains("(see ")).then(|| plain_label(label))
}

/// Newer versions write the main repository as `@@`.
fn plain_label(label: &str) -> &str {
    Some(label.trim_start_matches('@')).filter(|rest| rest.starts_with("//")).unwrap_or(label)
}

/// `Executed 6 out of 9 tests: 6 tests pass and 3 fail locally.`
fn totals(line: &str) -> Option<Totals> {
    let rest = line.strip_prefix("Executed ")?;
    let parts = regex!(r"^(\d{1,9}) out of \d+ tests?: (.*)").captures(rest)?;
    let failures = regex!(r"(\d{1,6}) fails? (?:locally|remotely)").captures_iter(&parts[2]);
    let failed = failures.filter_map(|count| count[1].parse().ok()).fold(0, i32::saturating_add);
    Some(Totals { tests: parts[1].parse().ok()?, failed })
}

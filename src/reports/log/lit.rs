//! The console of LLVM's lit, also with `-s`, which names no passes.

use super::{Dialect, Ending, Log};
use crate::{
    model::{Counts, Outcome, QuietSizes, Results, TestName, TestResult},
    recognize::{errors, regex},
    reports::{
        text::{self, Transcript},
        totals::Totals,
    },
};

const FORMAT: &str = "lit-log";
/// So that no sum of counts can overflow.
const MAX_COUNT: i32 = 100_000_000;
const RULE: &str = "********************";

#[derive(Default)]
pub struct Lit {
    is_running: bool,
    results: Results,
    /// The test whose output is being printed.
    explaining: Option<(TestName, Transcript)>,
    /// Set once its closing counts have begun.
    stated: Option<Counts>,
}

impl Dialect for Lit {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some(stated) = &mut self.stated {
            match closing_count(line) {
                Some((outcome, count)) => {
                    let slot = stated.count_mut(outcome);
                    *slot = count.saturating_add(*slot).min(MAX_COUNT);
                }
                None => self.finish(log),
            }
        }
        if let Some((_, output)) = self.explaining.as_mut().filter(|_| line != RULE) {
            output.push_line(line);
        } else if self.explaining.is_some() {
            self.end_output(log);
        } else if let Some((test, result)) = result(line, log) {
            self.begin(log);
            self.results.record_beside(&test.file, test.name, result);
        } else if let Some(test) = output_heading(line) {
            self.begin(log);
            self.explaining = Some((test, Transcript::default()));
        } else if line.starts_with("-- Testing: ") && line.ends_with(" --") {
            self.finish(log);
            self.begin(log);
        } else if self.is_running && self.stated.is_none() && begins_counts(line) {
            self.stated = Some(Counts::default());
        } else if self.is_running && line.ends_with(", skipping remaining tests") {
            log.report.doubt("lit stopped early, and skipped its remaining tests.");
        }
        self.explaining.is_some()
    }

    fn process_ended(&mut self, _: Ending<'_>, log: &mut Log) {
        self.end_output(log);
        self.finish(log);
    }
}

impl Lit {
    fn begin(&mut self, log: &mut Log) {
        self.is_running = true;
        log.in_run(FORMAT);
    }

    fn end_output(&mut self, log: &mut Log) {
        let Some((test, output)) = self.explaining.take() else { return };
        let known = self.results.get_mut(&test).filter(|known| known.message.is_some());
        // A timeout has its message already.
        let message = known.map_or_else(|| error_in(&output), |known| known.message().to_owned());
        let mut result = text::failure(Outcome::Failed, &message, &output);
        log.ration(&mut result);
        self.results.files.entry(test.file).or_default().insert(test.name.into(), result);
    }

    fn finish(&mut self, log: &mut Log) {
        if !self.is_running {
            return;
        }
        let Self { results, stated, .. } = std::mem::take(self);
        let named = results.counts();
        log.report.results.append(results);
        let Some(stated) = stated else {
            log.has_lost_a_run = true;
            return;
        };
        let failures = |counts: Counts| Totals { tests: 0, failed: counts.failed };
        failures(stated).compare(failures(named), "lit", &mut log.report);
        let unnamed = Counts {
            passed: (stated.passed - named.passed - named.flaky).max(0),
            skipped: (stated.skipped - named.skipped).max(0),
            xfailed: (stated.xfailed - named.xfailed).max(0),
            ..Counts::default()
        };
        log.report.unnamed = log.report.unnamed + unnamed;
        if unnamed.passed > 0 {
            let ran = QuietSizes { nameless: stated.passed + stated.failed, ..Default::default() };
            log.report.quiet.add(ran);
        }
        log.run_finished();
    }
}

/// `FAIL: SUITE :: folder/name.mlir (3 of 40)`, perhaps after the progress of `-s`.
fn result(line: &str, log: &mut Log) -> Option<(TestName, TestResult)> {
    let shape =
        regex!(r"(?:^|\.\.)([A-Z]+): (\S.*?) :: (.+) \(\d+ of \d+(, \d+ of \d+ attempts)?\)$");
    let parts = (line.ends_with(')') && line.contains(" :: ")).then(|| shape.captures(line))??;
    let result = match &parts[1] {
        "PASS" if parts.get(4).is_none() => TestResult::bare(Outcome::Passed),
        "PASS" | "FLAKYPASS" => TestResult::bare(Outcome::Flaky),
        "FAIL" | "UNRESOLVED" => TestResult::bare(Outcome::Failed),
        "XFAIL" => TestResult::bare(Outcome::Xfailed),
        "XPASS" => text::failure(Outcome::Failed, "Unexpected success", ""),
        "TIMEOUT" => text::failure(Outcome::Failed, "Timeout", ""),
        "UNSUPPORTED" | "SKIPPED" | "EXCLUDED" => log.reasons.skipped(""),
        _ => return None,
    };
    Some((TestName::new(&parts[2], &parts[3]), result))
}

fn output_heading(line: &str) -> Option<TestName> {
    let rest = line.strip_prefix(RULE)?.strip_suffix(RULE)?;
    let (suite, path) =
        rest.strip_prefix(" TEST '")?.strip_suffix("' FAILED ")?.split_once(" :: ")?;
    Some(TestName::new(suite, path))
}

/// What its tools said, without the commands that lit repeats.
fn error_in(output: &str) -> String {
    let is_lits =
        |line: &&str| line.starts_with('#') || line.starts_with("RUN: ") || line.starts_with("+ ");
    let quoted = Vec::from_iter(output.lines().filter_map(|line| line.strip_prefix("# | ")));
    let said = match quoted.is_empty() {
        true => Vec::from_iter(output.lines().filter(|line| !is_lits(line))),
        false => quoted,
    };
    errors::of_program(&said.join("\n"), "Failed")
}

/// With `-q` it prints no time, and old versions print no total.
fn begins_counts(line: &str) -> bool {
    line.starts_with("Testing Time: ") || line.starts_with("Total Discovered Tests: ")
}

/// A line of the closing counts. Those without a count add nothing.
fn closing_count(line: &str) -> Option<(Outcome, i32)> {
    if line.is_empty() || line.starts_with("Total Discovered Tests: ") {
        return Some((Outcome::Passed, 0));
    }
    let parts = regex!(r"^ +([A-Z][A-Za-z ]*?) *: +(\d{1,7})\b").captures(line)?;
    let outcome = match &parts[1] {
        "Passed" | "Passed With Retry" => Outcome::Passed,
        // A filter has left them out.
        "Excluded" => return Some((Outcome::Skipped, 0)),
        "Expectedly Failed" => Outcome::Xfailed,
        "Failed" | "Unresolved" | "Timed Out" | "Unexpectedly Passed" => Outcome::Failed,
        _ => Outcome::Skipped,
    };
    Some((outcome, parts[2].parse().ok()?))
}

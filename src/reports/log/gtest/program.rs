//! One run of a gtest program, as its lines come.

use super::{
    lines::Line,
    seen::{Seen, Stray},
    summary::Summary,
};
use crate::{
    model::{Outcome, Report, TestName, TestResult, Took},
    recognize::errors::{self, gtest},
    reports::{
        gtest_fixtures::outside_cases,
        log::{Ending, Log},
        text::{self, Transcript},
    },
};

const MAX_STRAY_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Program {
    seen: Seen,
    stray_bytes: usize,
    suite: Option<String>,
    running: Option<TestName>,
    /// Since the last line of gtest's own.
    output: Transcript,
    summary: Option<Summary>,
}

impl Program {
    pub fn has_begun(&self) -> bool {
        self.seen.has_start || self.seen.is_verbose || self.seen.ended > 0 || self.has_ended()
    }

    pub fn has_ended(&self) -> bool {
        self.summary.is_some()
    }

    pub fn is_cut_off(&self) -> bool {
        self.seen.has_start && !self.has_ended()
    }

    /// Whether the line is of the program after this one.
    pub fn is_followed_by(&self, line: &Line<'_>) -> bool {
        match line {
            Line::ProgramStarts => self.has_begun(),
            Line::ProgramEnds(_) | Line::SuiteStarts(..) | Line::CaseStarts(_) => self.has_ended(),
            Line::Case { is_timed, .. } => *is_timed && self.has_ended(),
            _ => false,
        }
    }

    /// The suite under which it fails if none of its cases does.
    pub fn suite_to_blame(&self) -> Option<&str> {
        self.suite.as_deref().or(self.seen.first_suite.as_deref())
    }

    pub fn print(&mut self, output: &str) {
        let is_in_run = (self.seen.has_start || self.running.is_some()) && !self.has_ended();
        let is_a_failure = || output.ends_with(": Failure") || output.starts_with("unknown file: ");
        if is_in_run || !self.output.is_empty() || is_a_failure() {
            self.output.push_line(output);
        }
    }

    /// What the next program had printed before its first line of gtest's own.
    pub fn take_over_output(&mut self, before: &mut Self) {
        if before.has_ended() {
            self.output = std::mem::take(&mut before.output);
        }
    }

    pub fn line(&mut self, line: Line<'_>, log: &mut Log) {
        if let Some(summary) = &mut self.summary {
            return summary.line(line);
        }
        match line {
            Line::ProgramStarts => {
                self.seen.has_start = true;
                self.output.clear();
            }
            Line::ProgramEnds(ran) => {
                self.enter(None);
                self.summary = Some(Summary::of(ran));
            }
            Line::SuiteStarts(suite, tests) => {
                self.enter(Some(suite));
                self.seen.suites.push((suite.to_owned(), tests));
            }
            Line::Boundary => self.enter(None),
            Line::CaseStarts(test) => self.start_case(test, log),
            Line::Case { test, outcome, is_timed, took } => {
                self.end_case(test, outcome, is_timed, took, log);
            }
            Line::Disabled(test) => self.seen.record(test, TestResult::bare(Outcome::Skipped), log),
            Line::Count(..) | Line::FailedFixture(_) => {}
        }
    }

    fn enter(&mut self, suite: Option<&str>) {
        self.set_output_aside();
        self.suite = suite.map(str::to_owned);
        self.seen.first_suite = self.seen.first_suite.take().or_else(|| self.suite.clone());
    }

    /// A case whose verdict was lost is left to the closing lists.
    fn set_output_aside(&mut self) {
        self.running = None;
        if self.output.is_empty() {
            return;
        }
        let has_failure = gtest::failures(&self.output).next().is_some();
        if has_failure && self.stray_bytes < MAX_STRAY_BYTES {
            self.stray_bytes += self.output.len();
            self.seen
                .strays
                .push(Stray { suite: self.suite.clone(), output: self.output.to_owned() });
        }
        self.output.clear();
    }

    fn start_case(&mut self, test: Option<TestName>, log: &mut Log) {
        // Without a first line, only this shows that one program has died and the next has begun.
        if !self.seen.has_start {
            self.blame_running(Ending::UNEXPLAINED, log);
        }
        self.set_output_aside();
        self.seen.is_verbose = true;
        self.running = test;
    }

    fn end_case(
        &mut self,
        named: TestName,
        outcome: Outcome,
        is_timed: bool,
        took: Option<Took>,
        log: &mut Log,
    ) {
        let is_named = |running: &mut TestName| {
            named.file == running.file && named.name.starts_with(&running.name)
        };
        let test = match self.running.take_if(is_named) {
            Some(running) => running,
            None if self.running.is_none() && (is_timed || outcome == Outcome::Failed) => {
                named.clone()
            }
            None => return,
        };
        let result = match outcome {
            Outcome::Failed if is_timed => {
                let message = gtest::failures(&self.output).next().unwrap_or_default();
                text::failure(outcome, &message, &self.output)
            }
            Outcome::Skipped if is_timed => {
                log.reasons.skipped(&gtest::skip_reason(&self.output).unwrap_or_default())
            }
            // absltest gives a skip's reason after the name, and an error later in unittest's form.
            Outcome::Skipped => {
                log.reasons.skipped(named.name[test.name.len()..].trim_start_matches(" - "))
            }
            outcome => TestResult::bare(outcome),
        };
        self.output.clear();
        self.seen.ended = self.seen.ended.saturating_add(1);
        self.seen.record(test, result.taking(took), log);
    }

    fn blame_running(&mut self, ending: Ending<'_>, log: &mut Log) {
        if let Some((test, result)) = self.running.take().zip(ending.victim(&self.output)) {
            self.output.clear();
            self.seen.record(test, result, log);
        }
    }

    /// All that it has told, now that it is gone.
    pub fn finish(mut self, ending: Ending<'_>, log: &mut Log) -> Report {
        if let Some(summary) = self.summary.take() {
            summary.settle(&mut self.seen, log);
        } else if self.running.is_some() {
            self.blame_running(ending, log);
        } else if let Some(suite) = &self.suite
            && let Some(crash) = errors::crash_line(&self.output)
        {
            let result = text::failure(Outcome::Failed, crash, &self.output);
            self.seen.record(outside_cases(Some(suite)), result, log);
        }
        self.seen.report
    }
}

//! Console logs. One log can hold many runs of several runners, so each line is offered to every
//! dialect, unless one of them is in the middle of a run whose output may imitate the others.

mod ctest;
mod end;
mod environment;
mod gtest;
mod origins;
mod pace;
mod pytest;
mod pytorch;
mod unittest;
mod wrappers;

use std::io::BufRead;

use regex::Regex;

use self::{end::EndFinder, environment::FactFinder, pace::Pace};
pub use self::{end::EndSearch, environment::FactPattern, origins::Origins};
use super::{
    Format, ReadError,
    lines::for_each_line,
    text::{self, Reasons},
};
use crate::{
    model::{Environment, LogEnd, Report, TestName, TestResult},
    recognize::{cut, errors, facts, regex},
};

pub const FORMAT: Format = Format::new(recognizes, |input, shelf| Ok(shelf.put_all(read(input)?)));

/// A log in which everything fails keeps its messages, but not all of its traces.
const MAX_TOTAL_TRACE_BYTES: usize = 24 << 20;

/// One test runner's output.
trait Dialect {
    /// Returns whether the next line is this dialect's alone.
    fn line(&mut self, line: &str, log: &mut Log) -> bool;

    /// The process is gone, whether it had finished or not.
    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log);

    fn log_ended(&mut self, _log: &mut Log) {}
}

fn dialects() -> [Box<dyn Dialect>; 5] {
    [
        Box::<ctest::Ctest>::default(),
        Box::<pytorch::RunTest>::default(),
        Box::<pytest::Pytest>::default(),
        Box::<gtest::Gtest>::default(),
        Box::<unittest::Unittest>::default(),
    ]
}

#[derive(Clone, Copy)]
struct Ending<'a> {
    /// The line that tells of it.
    line: &'a str,
    /// ctest's word for how it died, such as `SegFault`.
    death: Option<&'a str>,
    /// Somebody stopped the job, which is no fault of the test that was running.
    was_cancelled: bool,
}

impl Ending<'_> {
    const UNEXPLAINED: Ending<'static> = Ending { line: "", death: None, was_cancelled: false };
    /// The time was up while tests were still finishing, which is no fault of the last one.
    const TOO_SLOW: Ending<'static> = Ending { line: "", death: None, was_cancelled: true };

    /// What becomes of a test that was running and had printed `output`.
    fn victim(self, output: &str) -> Option<TestResult> {
        let output = format!("{output}{}", self.line);
        let is_to_blame = !self.was_cancelled || errors::crash_line(&output).is_some();
        is_to_blame.then(|| text::crash(&output, self.death.unwrap_or(text::UNEXPLAINED_END)))
    }
}

/// What has been found so far.
#[derive(Default)]
struct Log {
    report: Report,
    reasons: Reasons,
    /// The file that PyTorch's runner has started, which unittest's own lines do not name.
    running_file: String,
    trace_bytes: usize,
    /// A run broke off and named no failure. That others ended well after it makes up for nothing.
    has_lost_a_run: bool,
    /// pytest was told to stop at a failure, and did.
    has_stopped_at_failure: bool,
    /// A runner such as PyTorch's goes on in a new process after each such stop.
    is_run_in_parts: bool,
    /// A run has finished since the step began.
    step_has_run: bool,
    /// That of a step in which a run had finished.
    bad_exit_code: Option<String>,
}

impl Log {
    /// A run of this format is under way. The outermost runner gives the log its format.
    fn in_run(&mut self, format: &'static str) {
        if self.report.format.is_empty() {
            self.report.format = format.into();
        }
        self.report.truncated = true;
    }

    fn run_finished(&mut self) {
        self.report.truncated = false;
        self.step_has_run = true;
    }

    fn step_ended(&mut self, line: &str) {
        let code = line.strip_prefix("##[error]Process completed with exit code ");
        if let Some(code) = code.filter(|_| self.step_has_run) {
            self.bad_exit_code = Some(cut(code.trim_end_matches('.'), 20).to_owned());
        }
        self.step_has_run &= !line.starts_with("##[group]Run ");
    }

    fn into_report(mut self) -> Report {
        self.report.truncated |= self.has_lost_a_run;
        if self.has_stopped_at_failure && !self.is_run_in_parts && self.running_file.is_empty() {
            self.report.doubt("pytest stopped at a failure, before it had run all of its tests.");
        }
        if let Some(code) = self.bad_exit_code.filter(|_| self.report.counts().failed == 0) {
            self.report.doubt(format!(
                "The tests' step ended with exit code {code}, and no failure was read."
            ));
        }
        self.report
    }

    fn record(&mut self, test: &TestName, mut result: TestResult) {
        self.ration(&mut result);
        self.report.results.record(&test.file, test.name.as_str(), result);
    }

    fn ration(&mut self, result: &mut TestResult) {
        self.trace_bytes += result.trace().len();
        if self.trace_bytes > MAX_TOTAL_TRACE_BYTES {
            result.trace = None;
        }
    }
}

fn recognizes(head: &str) -> bool {
    let is_data = regex!(r#"\A(<[?!A-Za-z]|\{\s*"[^\n]*\z|\[\s*\{)"#).is_match(head);
    let control_bytes = head.bytes().filter(|byte| *byte < 7).count();
    !head.is_empty() && !is_data && control_bytes <= 8 + head.len() / 200
}

fn read(input: &mut dyn BufRead) -> Result<Report, ReadError> {
    let report = scan(input, &LogQuestions::default())?.report;
    if report.format.is_empty() {
        return Err(ReadError::NotAReport(
            "it is text in which no pytest, unittest, gtest or ctest run shows".into(),
        ));
    }
    Ok(report)
}

/// What to look for in a job's log, besides its tests.
#[derive(Clone, Default)]
pub struct LogQuestions {
    /// Set for a job that failed.
    pub end: Option<EndSearch>,
    /// Its first group captures the id of the pipeline that dispatched this one.
    pub parent: Option<Regex>,
    pub facts: Vec<FactPattern>,
}

pub struct JobLog {
    /// It tells of the job's environment even if no test ran. Its format is then empty.
    pub report: Report,
    pub end: Option<LogEnd>,
    pub origins: Origins,
}

pub(super) fn scan(input: &mut dyn BufRead, questions: &LogQuestions) -> Result<JobLog, ReadError> {
    let mut pace = Pace::default();
    let mut origins = Origins::default();
    let mut fact_finder = FactFinder::default();
    let mut end_finder = questions.end.as_ref().map(EndFinder::new);
    let mut log = Log::default();
    let mut dialects = dialects();
    // The dialect that has claimed the next line.
    let mut owner: Option<usize> = None;
    let mut scratch = String::new();
    for_each_line(input, |raw| {
        if log.report.started_at.is_none() {
            log.report.started_at = wrappers::time(raw);
        }
        let line = wrappers::unwrap(raw, &mut scratch);
        fact_finder.line(line, &questions.facts);
        pace.line(raw, line);
        origins.line(line, questions.parent.as_ref());
        if let Some(mut ending) = wrappers::ending(line) {
            if wrappers::is_timeout(line) && !pace.time_out(raw) {
                ending = Ending::TOO_SLOW;
            }
            dialects.iter_mut().for_each(|dialect| dialect.process_ended(ending, &mut log));
            log.step_ended(line);
            owner = None;
        }
        if let Some(finder) = &mut end_finder {
            finder.line(raw, line, pace.progress());
        }
        owner = match owner {
            Some(index) => dialects[index].line(line, &mut log).then_some(index),
            None => dialects.iter_mut().position(|dialect| dialect.line(line, &mut log)),
        };
    })?;
    dialects.iter_mut().for_each(|dialect| dialect.process_ended(Ending::UNEXPLAINED, &mut log));
    dialects.iter_mut().for_each(|dialect| dialect.log_ended(&mut log));
    let end = end_finder.and_then(|finder| finder.finish(pace.progress()));
    log.report.environment = fact_finder.finish();
    for (repository, commit) in &origins.checkouts {
        let name = format!("{} {repository}", Environment::COMMIT);
        facts::note(&mut log.report.environment, &name, commit);
    }
    Ok(JobLog { report: log.into_report(), end, origins })
}

#[cfg(test)]
mod tests;

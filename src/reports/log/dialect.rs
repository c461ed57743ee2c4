//! What the readers of the test runners' lines share.

use crate::{
    model::{Report, TestName, TestResult},
    recognize::{cut, errors},
    reports::text::{self, Reasons},
};

/// A log in which everything fails keeps its messages, but not all of its traces.
pub const MAX_TOTAL_TRACE_BYTES: usize = 24 << 20;

/// One test runner's output.
pub trait Dialect {
    /// Returns whether the next line is this dialect's alone.
    fn line(&mut self, line: &str, log: &mut Log) -> bool;

    /// The process is gone, whether it had finished or not.
    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log);

    fn log_ended(&mut self, _log: &mut Log) {}
}

#[derive(Clone, Copy)]
pub struct Ending<'a> {
    /// The line that tells of it.
    pub line: &'a str,
    /// ctest's word for how it died, such as `SegFault`.
    pub death: Option<&'a str>,
    /// Somebody stopped the job, which is no fault of the test that was running.
    pub was_cancelled: bool,
}

impl Ending<'_> {
    pub const UNEXPLAINED: Ending<'static> = Ending { line: "", death: None, was_cancelled: false };
    /// No fault of the running test, as when the time is up while tests are still finishing.
    pub const BLAMELESS: Ending<'static> = Ending { line: "", death: None, was_cancelled: true };

    /// What becomes of a test that was running and had printed `output`.
    pub fn victim(self, output: &str) -> Option<TestResult> {
        let output = format!("{output}{}", self.line);
        let is_to_blame = !self.was_cancelled || errors::crash_line(&output).is_some();
        is_to_blame.then(|| text::crash(&output, self.death.unwrap_or(text::UNEXPLAINED_END)))
    }
}

/// What has been found so far.
#[derive(Default)]
pub struct Log {
    pub report: Report,
    pub reasons: Reasons,
    /// The file that an outer runner has started, which unittest's own lines do not name.
    pub running_file: String,
    trace_bytes: usize,
    /// A run broke off and named no failure. That others ended well after it makes up for nothing.
    pub has_lost_a_run: bool,
    /// pytest was told to stop at a failure, and did.
    pub has_stopped_at_failure: bool,
    /// A runner such as PyTorch's goes on in a new process after each such stop.
    pub is_run_in_parts: bool,
    /// A run has finished since the step began.
    step_has_run: bool,
    /// That of a step in which a run had finished.
    bad_exit_code: Option<String>,
}

impl Log {
    /// A run of this format is under way. The outermost runner gives the log its format.
    pub fn in_run(&mut self, format: &'static str) {
        if self.report.format.is_empty() {
            self.report.format = format.into();
        }
        self.report.truncated = true;
    }

    pub fn run_finished(&mut self) {
        self.report.truncated = false;
        self.step_has_run = true;
    }

    pub fn step_ended(&mut self, line: &str) {
        if let Some(code) = exit_code(line).filter(|_| self.step_has_run) {
            self.bad_exit_code = Some(cut(code, 20).to_owned());
        }
        self.step_has_run &= !line.starts_with("##[group]Run ");
    }

    pub fn into_report(mut self) -> Report {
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

    pub fn record(&mut self, test: &TestName, mut result: TestResult) {
        self.ration(&mut result);
        self.report.results.record(&test.file, test.name.as_str(), result);
    }

    pub fn ration(&mut self, result: &mut TestResult) {
        self.trace_bytes += result.trace().len();
        if self.trace_bytes > MAX_TOTAL_TRACE_BYTES {
            result.trace = None;
        }
    }
}

/// From the line with which GitHub, Buildkite or Jenkins says that a step's command has failed.
pub fn exit_code(line: &str) -> Option<&str> {
    let starts = [
        "##[error]Process completed with exit code ",
        "🚨 Error: The command exited with status ",
        "ERROR: script returned exit code ",
    ];
    starts.into_iter().find_map(|start| Some(line.strip_prefix(start)?.trim_end_matches('.')))
}

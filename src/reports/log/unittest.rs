//! unittest's console output, also as xmlrunner prints it.

use super::{Dialect, Ending, Log};
use crate::{
    model::{Counts, Outcome, QuietSizes, TestName, TestResult, Took},
    recognize::regex,
    reports::{
        identity,
        text::{self, Transcript},
        totals::Totals,
    },
};

const FORMAT: &str = "unittest-log";

#[derive(Default)]
pub struct Unittest {
    running: Option<TestName>,
    /// The test whose trace is being printed.
    explaining: Option<TestName>,
    output: Transcript,
    /// The last line was the rule of `=` that opens a trace.
    after_rule: bool,
    /// The run's number of tests, until the line with its verdict.
    ran: Option<i32>,
    is_verbose: bool,
    /// absltest names its tests as gtest does, so they are not counted here.
    is_absltest: bool,
    /// The verdicts and traces that have been read.
    verdicts: Counts,
    traces: i32,
    explained: foldhash::HashSet<TestName>,
}

impl Dialect for Unittest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let after_rule = std::mem::replace(&mut self.after_rule, is_rule(line, b'='));
        if self.after_rule {
            self.close_trace(log);
        } else if let Some(test) = after_rule.then(|| trace_heading(line, log)).flatten() {
            log.in_run(FORMAT);
            self.running = None;
            self.explaining = Some(test);
            self.output.clear();
        } else if let Some(parts) = line
            .starts_with("Ran ")
            .then(|| regex!(r"^Ran (\d{1,9}) tests? in [\d.]+s$").captures(line))
            .flatten()
        {
            self.close_trace(log);
            self.running = None;
            self.ran = parts[1].parse().ok();
            log.in_run(FORMAT);
        } else if let Some(ran) = self.ran.take_if(|_| is_closing(line)) {
            self.finish(ran, line, log);
        } else if self.explaining.is_some() {
            if !is_rule(line, b'-') {
                self.output.push_line(line);
            }
        } else {
            self.is_absltest |= line.starts_with("[ RUN      ] ");
            self.progress(line, log);
        }
        false
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        self.close_trace(log);
        if let Some((test, result)) =
            self.running.take().and_then(|test| Some((test, ending.victim(&self.output)?)))
        {
            log.record(&test, result);
        }
        log.has_lost_a_run |= self.ran.is_some() && self.traces == 0;
        *self = Self::default();
    }
}

impl Unittest {
    fn progress(&mut self, line: &str, log: &mut Log) {
        let mut rest = line;
        let could_start = line.trim_start().starts_with(['t', 'r']) && line.contains(" (");
        let start = regex!(
            r"^\s*((?:test|runTest)\w*(?: \(.*?\))??) \(([\w.]+\.[^ ]*(?: \(.*?\))?)\)(?: [(\[].*?[)\]])?( \.\.\..*|$)"
        );
        if let Some(parts) = could_start.then(|| start.captures(line)).flatten() {
            log.in_run(FORMAT);
            self.is_verbose = true;
            self.running = Some(test_name(&parts[1], &parts[2], log));
            self.output.clear();
            rest = parts.get(3).map_or("", |rest| rest.as_str());
        }
        let Some(test) = &self.running else { return };
        // A docstring or stray output moves the verdict to a later line.
        let verdict = regex!(
            r#"(?:^| \.\.\. |[.!] ?)(ok|FAIL|ERROR|expected failure|unexpected success|skip(?:ped)?)(?: ['"](.*)['"])?(?: \(([\d.]+)s\))?$"#
        );
        let Some(parts) = verdict.captures(rest) else {
            return self.output.push_line(rest.trim_start_matches(" ... "));
        };
        let result = match &parts[1] {
            "ok" => TestResult::bare(Outcome::Passed),
            "FAIL" | "ERROR" => TestResult::bare(Outcome::Failed),
            "expected failure" => TestResult::bare(Outcome::Xfailed),
            "unexpected success" => text::failure(Outcome::Failed, "Unexpected success", ""),
            _ => log.reasons.skipped(parts.get(2).map_or("", |reason| reason.as_str())),
        };
        self.verdicts = self.verdicts + Counts::from_iter([result.outcome]);
        let took = parts.get(3).and_then(|seconds| Took::parse(seconds.as_str()));
        log.record(test, result.taking(took));
        self.running = None;
    }

    fn close_trace(&mut self, log: &mut Log) {
        if let Some(test) = self.explaining.take() {
            log.record(&test, text::failure(Outcome::Failed, "", &self.output));
            self.traces = self.traces.saturating_add(1);
            self.explained.insert(test);
        }
    }

    /// The line is `OK (skipped=2)` or `FAILED (errors=1)`.
    fn finish(&mut self, ran: i32, line: &str, log: &mut Log) {
        let count = |key: &str| {
            line.split(['(', ')', ','])
                .find_map(|part| part.trim().strip_prefix(key)?.parse::<i32>().ok())
                .unwrap_or(0)
        };
        let bad = ["failures=", "errors=", "unexpected successes="].map(count);
        let failed =
            bad.into_iter().fold(0, i32::saturating_add).max(line.starts_with("FAILED").into());
        let stated = Totals { tests: if self.is_verbose { ran } else { 0 }, failed };
        let read = Totals {
            // A test whose subtests failed may have no verdict of its own.
            tests: self.verdicts.total().saturating_add(self.traces),
            failed: self.verdicts.failed.max(self.traces),
        };
        let missing = stated.compare(read, "unittest", &mut log.report);
        // Without `-v`, only failures have names.
        if !self.is_verbose && !self.is_absltest {
            let skipped = count("skipped=").clamp(0, ran);
            let xfailed = count("expected failures=").clamp(0, ran);
            let executed = (ran - skipped - xfailed).max(0);
            let passed =
                (executed - missing.failed).saturating_sub(self.explained.len() as i32).max(0);
            log.report.quiet.add(QuietSizes { nameless: executed, ..QuietSizes::default() });
            log.report.unnamed =
                log.report.unnamed + Counts { passed, skipped, xfailed, ..Counts::default() };
        }
        log.run_finished();
        *self = Self::default();
    }
}

fn is_closing(line: &str) -> bool {
    regex!(r"^(OK|FAILED|NO TESTS RAN)( \(.*\))?$").is_match(line)
}

fn is_rule(line: &str, mark: u8) -> bool {
    line.len() == 70 && line.bytes().all(|byte| byte == mark)
}

/// `FAIL: name (module.Class)`, with any subtest's parameters after it.
fn trace_heading(line: &str, log: &Log) -> Option<TestName> {
    let heading = regex!(
        r"^(?:FAIL|ERROR)(?: \[[\d.]+s\])?: (\S+(?: \(.*?\))??) \(([\w.]+(?:\.[^ ]*(?: \(.*?\))?)?)\)(?: [(\[].*)?$"
    );
    let parts = heading.captures(line)?;
    Some(match (&parts[1], &parts[2]) {
        (module, loader) if loader.starts_with("unittest.loader.") => {
            TestName::new(identity::uncollected_file(module, ""), "")
        }
        // No run ever says that a fixture passed, so it fails as its whole file.
        ("setUpClass" | "tearDownClass" | "setUpModule" | "tearDownModule", class) => {
            TestName::new(test_name("", class, log).file, "")
        }
        (name, class) => test_name(name, class, log),
    })
}

/// Since Python 3.11, the part in brackets ends in the test's name.
fn test_name(name: &str, qualified: &str, log: &Log) -> TestName {
    let class =
        qualified.strip_suffix(name).and_then(|class| class.strip_suffix('.')).unwrap_or(qualified);
    let file = if class.starts_with("__main__.") { log.running_file.as_str() } else { "" };
    identity::place(class, file, "").test(name)
}

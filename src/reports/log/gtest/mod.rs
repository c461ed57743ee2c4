//! gtest's console output, and absltest's, which imitates it.

mod lines;
mod program;
mod seen;
mod summary;

use self::{lines::Line, program::Program};
use super::{Dialect, Ending, Log};
use crate::{
    model::{Launch, Outcome, Report, Results},
    reports::identity,
};

const ABSLTEST: &str = "absltest-log";

/// The gtest programs in some output, one after the other.
#[derive(Default)]
pub struct Programs {
    current: Program,
    done: Report,
    /// `--gtest_repeat` is on, so the programs are tries at the same tests.
    repeats: bool,
    /// The name of the program that the log last said was started.
    started: Option<String>,
    /// One of them neither reached its end nor named a failure.
    pub has_lost_one: bool,
}

impl Programs {
    /// Returns whether the line is one of gtest's own.
    pub fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let Some((before, own)) = lines::parse(line) else {
            self.repeats |= line.starts_with("Repeating all tests (iteration");
            self.note_start(line, log);
            self.current.print(line);
            return false;
        };
        if !before.is_empty() {
            self.current.print(before);
        }
        if matches!(own, Line::Count(Outcome::Failed, _)) && !self.current.has_ended() {
            self.done.doubt("gtest counts failed tests apart from the summary of a run.");
        }
        // Other programs draw such lines too.
        if matches!(own, Line::Boundary | Line::Count(..)) && !self.current.has_begun() {
            return false;
        }
        if self.current.is_followed_by(&own) {
            self.end_program(Ending::UNEXPLAINED, log);
        }
        self.current.line(own, log);
        self.current.has_begun()
    }

    /// A line with a command between two programs tells the name of the next.
    pub fn note_start(&mut self, line: &str, log: &mut Log) {
        if self.current.has_begun() && !self.current.has_ended() {
            return;
        }
        let Some(name) = lines::started_program(line) else { return };
        if self.current.has_begun() {
            self.end_program(Ending::UNEXPLAINED, log);
        }
        self.started = Some(name.to_owned());
    }

    pub fn has_ended(&self) -> bool {
        self.current.has_ended()
    }

    pub fn suite_to_blame(&self) -> Option<&str> {
        self.current.suite_to_blame()
    }

    fn end_program(&mut self, ending: Ending<'_>, log: &mut Log) {
        let mut program = std::mem::take(&mut self.current);
        self.current.take_over_output(&mut program);
        let is_cut_off = program.is_cut_off();
        let mut report = program.finish(ending, log);
        let name = self.started.take_if(|_| !report.results.files.is_empty());
        let launch = |suite: &String| (suite.clone(), Launch::Gtest(name.clone()));
        report.results.launches = report.results.files.keys().map(launch).collect();
        let counts = report.counts();
        self.has_lost_one |= is_cut_off && counts.failed == 0;
        // A script that runs nothing but the failed cases again is retrying them.
        let is_retry =
            || counts.total() > 0 && is_among_failed(&report.results, &self.done.results);
        if self.repeats || is_retry() {
            self.done.results.append(std::mem::take(&mut report.results));
        }
        self.done.add_beside(report);
    }

    /// All that they have told, now that the last is gone.
    pub fn finish(&mut self, ending: Ending<'_>, log: &mut Log) -> Report {
        self.end_program(ending, log);
        self.current = Program::default();
        std::mem::take(&mut self.done)
    }
}

fn is_among_failed(later: &Results, earlier: &Results) -> bool {
    later.files.iter().all(|(suite, cases)| {
        let before = |name| earlier.files.get(suite)?.get(name);
        cases.keys().all(|name| before(name).is_some_and(|result| result.outcome.had_failure()))
    })
}

/// Programs that run outside ctest.
#[derive(Default)]
pub struct Gtest {
    programs: Programs,
    /// The file of the absltest cases that are being read, which their own lines do not name.
    python_file: String,
}

impl Dialect for Gtest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if line.starts_with("Running tests under Python") {
            self.process_ended(Ending::UNEXPLAINED, log);
            self.python_file.clone_from(&log.running_file);
            log.in_run(ABSLTEST);
        }
        if self.programs.line(line, log) {
            log.in_run("gtest-log");
            if self.programs.has_ended() {
                log.run_finished();
            }
        }
        false
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        let mut report = self.programs.finish(ending, log);
        log.has_lost_a_run |= std::mem::take(&mut self.programs.has_lost_one);
        if log.report.format == ABSLTEST {
            report.results.launches.clear();
            // unittest's lines have the errors, and the last word.
            for (class, cases) in std::mem::take(&mut report.results.files) {
                let place = identity::place(&class, &self.python_file, "");
                for (name, result) in cases {
                    let test = place.test(&name);
                    report.results.record(&test.file, test.name, result);
                }
            }
        }
        log.report.add_beside(report);
    }
}

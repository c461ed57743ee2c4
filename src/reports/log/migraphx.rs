//! The cases of MIGraphX's test programs. Their lines look like gtest's, but a case has no suite, and
//! one that passes is `COMPLETE`.

use super::{Dialect, Ending, Log};
use crate::{
    model::{Outcome, Report, TestResult, Took},
    recognize::{errors, regex},
    reports::{
        text::{self, Transcript},
        totals::Totals,
    },
};

const FORMAT: &str = "migraphx-log";
/// The file in its ids. A program does not print its name.
const FILE: &str = "migraphx";

#[derive(Default)]
pub struct Cases {
    running: Option<String>,
    output: Transcript,
    /// Of the program that is under way, if one is.
    read: Option<Totals>,
    /// The program has ended, and lists its failures once more.
    is_in_list: bool,
    report: Report,
}

impl Cases {
    /// Returns whether the line is of such a program.
    pub fn take(&mut self, line: &str, log: &mut Log) -> bool {
        self.is_in_list &= line.starts_with("[  FAILED  ] ");
        if let Some(name) = line.strip_prefix("[   RUN    ] ") {
            // The case before it has ended its program, and this is the next one.
            self.blame_running(Ending::UNEXPLAINED, log);
            self.read.get_or_insert_default();
            self.running = Some(name.to_owned());
            return true;
        }
        let Some(read) = self.read else { return self.is_in_list };
        if let Some(parts) = regex!(r"^\[==========\] (\d{1,9}) tests ran$").captures(line) {
            self.blame_running(Ending::UNEXPLAINED, log);
            let stated = Totals { tests: parts[1].parse().unwrap_or(0), failed: 0 };
            stated.compare(read, "MIGraphX", &mut self.report);
            self.read = None;
            self.is_in_list = true;
        } else if let Some(result) = self.result_in(line, log) {
            self.record(result, log);
        } else if self.running.is_some() {
            self.output.push_line(line);
        }
        true
    }

    /// `[ COMPLETE ] name (1.5ms)`, with `: why` after any other verdict.
    fn result_in(&self, line: &str, log: &mut Log) -> Option<TestResult> {
        let tagged = regex!(r"\[ +(COMPLETE|FAILED|SKIPPED) +\] (.*)").captures(line)?;
        let rest = tagged.get(2)?.as_str().strip_prefix(self.running.as_deref()?)?;
        let parts = regex!(r"^(?: \(([\d.e+-]+)ms\))?(?:: (.*))?$").captures(rest)?;
        let millis = parts.get(1).and_then(|millis| millis.as_str().parse::<f64>().ok());
        let why = parts.get(2).map_or("", |why| why.as_str());
        let result = match &tagged[1] {
            "COMPLETE" => TestResult::bare(Outcome::Passed),
            "SKIPPED" => log.reasons.skipped(why),
            _ => {
                let message = errors::of_program(&self.output, "Failed");
                text::failure(Outcome::Failed, &message, &format!("{}{why}", &*self.output))
            }
        };
        Some(result.taking(millis.and_then(|millis| Took::from_seconds(millis / 1000.0))))
    }

    fn record(&mut self, mut result: TestResult, log: &mut Log) {
        let Some(name) = self.running.take() else { return };
        self.output.clear();
        self.read = self.read.map(|read| read + Totals { tests: 1, failed: 0 });
        log.ration(&mut result);
        // Two programs can have a case of the same name.
        self.report.results.record_beside(FILE, name, result);
    }

    fn blame_running(&mut self, ending: Ending<'_>, log: &mut Log) {
        if self.running.is_none() {
            return;
        }
        if let Some(result) = ending.victim(&self.output) {
            self.record(result, log);
        }
        self.report.truncated = true;
        self.running = None;
        self.read = None;
    }

    /// All that the programs have told, now that the last is gone.
    pub fn finish(&mut self, ending: Ending<'_>, log: &mut Log) -> Report {
        self.blame_running(ending, log);
        self.report.truncated |= self.read.is_some();
        std::mem::take(self).report
    }
}

impl Dialect for Cases {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if !self.take(line, log) {
            return false;
        }
        log.in_run(FORMAT);
        if self.read.is_none() {
            log.run_finished();
        }
        true
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        let report = self.finish(ending, log);
        log.has_lost_a_run |= report.truncated;
        log.report.add_beside(report);
    }
}

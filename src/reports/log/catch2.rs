//! Catch2's own console. It names its passes only with `--success` or `--durations`.

use std::collections::BTreeMap;

use super::{Dialect, Ending, Log};
use crate::{
    model::{Counts, Outcome, TestResult, Took},
    recognize::{errors, regex},
    reports::{
        text::{self, Transcript},
        totals::Totals,
    },
};

const FORMAT: &str = "catch2-log";
/// The file in its ids. A program that passes does not print its name.
const FILE: &str = "catch2";
const RULE_LENGTH: usize = 79;

/// One program.
#[derive(Default)]
pub struct Catch2 {
    /// The lines that it has opened with. Its version decides which they are, and in which order.
    openings: Vec<Opening>,
    place: Place,
    /// The case that was named last, and what has been printed of it.
    case: String,
    is_cut_in_word: bool,
    output: Transcript,
    /// What the program has printed before its first case was named.
    early_output: Transcript,
    results: BTreeMap<String, TestResult>,
    /// Sections have such a line too.
    times: BTreeMap<String, Option<Took>>,
}

#[derive(PartialEq, Eq)]
enum Opening {
    Seed,
    Banner,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Outside,
    /// Between the two rules around a case's name and those of its sections.
    InName,
    InSections,
    InCase,
}

impl Dialect for Catch2 {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let has_run_nothing = self.is_running() && line == "No tests ran";
        if let Some(stated) = closing(line).or(has_run_nothing.then(Counts::default)) {
            log.in_run(FORMAT);
            self.finish(Some(stated), log);
            log.run_finished();
        } else if let Some((name, took)) = duration(line) {
            self.times.insert(name.to_owned(), took);
        } else if let Some(opening) = opening(line) {
            if self.openings.contains(&opening) || self.place != Place::Outside {
                self.abort_any(log);
            }
            self.openings.push(opening);
            log.in_run(FORMAT);
        } else if self.is_running() {
            self.report_line(line, log);
        }
        false
    }

    fn process_ended(&mut self, _: Ending<'_>, log: &mut Log) {
        self.abort_any(log);
        self.times.clear();
    }
}

impl Catch2 {
    fn is_running(&self) -> bool {
        !self.openings.is_empty()
    }

    fn report_line(&mut self, line: &str, log: &mut Log) {
        let is_rule = line.len() == RULE_LENGTH && line.bytes().all(|byte| byte == b'-');
        match (self.place, is_rule) {
            (Place::InName | Place::InSections, true) => self.place = Place::InCase,
            (_, true) => {
                self.end_case(log);
                self.place = Place::InName;
            }
            (Place::InName, _) if line.starts_with(' ') => self.place = Place::InSections,
            (Place::InName, _) => self.continue_name(line),
            (Place::InCase, _) => self.output.push_line(line),
            (Place::Outside, _) => self.early_output.push_line(line),
            (Place::InSections, _) => {}
        }
    }

    /// A long name goes on in the next line. A word that fills a line is cut with a hyphen.
    fn continue_name(&mut self, line: &str) {
        if self.is_cut_in_word {
            self.case.pop();
        } else if !self.case.is_empty() {
            self.case.push(' ');
        }
        self.case.push_str(line);
        self.is_cut_in_word = line.len() == RULE_LENGTH && line.ends_with('-');
    }

    fn end_case(&mut self, log: &mut Log) {
        let (case, output) = (std::mem::take(&mut self.case), std::mem::take(&mut self.output));
        self.is_cut_in_word = false;
        let skip = regex!(r"(?m)\d\)?: SKIPPED:$(?:\n.*:\n +(.*))?").captures(&output);
        let mut result = if regex!(r"(?m)\d\)?: FAILED:$").is_match(&output) {
            text::failure(Outcome::Failed, &errors::of_program(&output, "Failed"), &output)
        } else if let Some(skip) = skip {
            log.reasons.skipped(skip.get(1).map_or("", |reason| reason.as_str()))
        } else if regex!(r"(?m)\d\)?: PASSED:$").is_match(&output) {
            TestResult::bare(Outcome::Passed)
        } else {
            return;
        };
        log.ration(&mut result);
        self.results.entry(case).and_modify(|known| known.beside(result.clone())).or_insert(result);
    }

    fn abort_any(&mut self, log: &mut Log) {
        if !self.is_running() {
            return;
        }
        // The case that was running has printed no name.
        let printed = if self.place == Place::Outside { &self.early_output } else { &self.output };
        if errors::crash_line(printed).is_some() {
            self.results.insert(String::new(), text::crash(printed, text::UNEXPLAINED_END));
        }
        log.has_lost_a_run = true;
        self.finish(None, log);
    }

    fn finish(&mut self, stated: Option<Counts>, log: &mut Log) {
        self.end_case(log);
        let Self { mut results, times, .. } = std::mem::take(self);
        if let Some(stated) = stated {
            if times.len() == stated.total() as usize {
                for name in times.keys() {
                    results.entry(name.clone()).or_insert(TestResult::bare(Outcome::Passed));
                }
            }
            settle(&mut results, stated, log);
        }
        for (name, result) in results {
            let took = times.get(&name).copied().flatten();
            log.report.results.record_beside(FILE, name, result.taking(took));
        }
    }
}

/// Compares the named cases with the closing counts.
fn settle(results: &mut BTreeMap<String, TestResult>, stated: Counts, log: &mut Log) {
    // A case that may fail prints the same as any other, so only the counts can excuse it.
    if stated.failed == 0 && stated.xfailed > 0 {
        let failed = results.values_mut().filter(|result| result.outcome == Outcome::Failed);
        failed.for_each(|result| *result = TestResult::bare(Outcome::Xfailed));
    }
    let named: Counts = results.values().map(|result| result.outcome).collect();
    let failures = |counts: Counts| Totals { tests: 0, failed: counts.failed };
    failures(stated).compare(failures(named), "Catch2", &mut log.report);
    let unnamed = Counts {
        passed: (stated.passed - named.passed).max(0),
        skipped: (stated.skipped - named.skipped).max(0),
        ..Counts::default()
    };
    log.report.unnamed = log.report.unnamed + unnamed;
    if named.passed == 0 {
        let ran = stated.passed + stated.failed + stated.xfailed;
        log.report.quiet.add_suite(FILE.to_owned(), ran);
    }
}

fn opening(line: &str) -> Option<Opening> {
    if line.starts_with("Randomness seeded to: ") {
        return Some(Opening::Seed);
    }
    let is_banner = line.ends_with(" host application.") && line.contains(" is a Catch");
    is_banner.then_some(Opening::Banner)
}

fn closing(line: &str) -> Option<Counts> {
    if let Some(rest) = line.strip_prefix("All tests passed (") {
        let cases = regex!(r"^\d+ assertions? in (\d{1,7}) test cases?\)$").captures(rest)?;
        return Some(Counts { passed: cases[1].parse().ok()?, ..Counts::default() });
    }
    let parts = line.strip_prefix("test cases: ").filter(|rest| rest.contains(" | "))?;
    let count = |word: &str| {
        let number = parts.split('|').find_map(|part| part.trim().strip_suffix(word));
        number.and_then(|number| number.parse().ok()).unwrap_or(0).clamp(0, 10_000_000)
    };
    Some(Counts {
        passed: count(" passed"),
        failed: count(" failed"),
        flaky: 0,
        skipped: count(" skipped"),
        xfailed: count(" failed as expected"),
    })
}

/// `0.012 s: Name`
fn duration(line: &str) -> Option<(&str, Option<Took>)> {
    let shape = regex!(r"^(\d+\.\d{3}) s: (.+)$");
    let parts = line.starts_with(|c: char| c.is_ascii_digit()).then(|| shape.captures(line))??;
    Some((parts.get(2)?.as_str(), Took::parse(&parts[1])))
}

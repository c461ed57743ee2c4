//! ctest's console output. With `-V`, the gtest cases inside a program take the program's place.

mod entry;
mod lines;

use std::collections::BTreeMap;

use self::{
    entry::{Entry, FILE, outcome_of},
    lines::Verdict,
};
use super::{Dialect, Ending, Log};
use crate::{
    model::{Outcome, Report},
    reports::totals::Totals,
};

const FORMAT: &str = "ctest-log";
/// More than run side by side anywhere.
const MAX_RUNNING: usize = 256;

#[derive(Default)]
pub struct Ctest {
    run: Option<Run>,
    /// The folder of the latest run.
    project: String,
    /// Only another try at the very same entry is a retry.
    tried: BTreeMap<EntryKey, Report>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntryKey {
    project: String,
    number: u32,
    name: String,
}

#[derive(Default)]
struct Run {
    has_start: bool,
    /// By their numbers, which `-V` puts before each line of their output.
    running: BTreeMap<u32, Entry>,
    /// `--output-on-failure` prints a failed program's output after its result.
    failed: Option<(u32, Entry, String)>,
    /// Of the last try at each entry.
    outcomes: BTreeMap<u32, Outcome>,
    /// From its closing line. Only the list of failures is still to come then.
    stated: Option<Totals>,
    is_in_list: bool,
}

impl Run {
    fn is_under_way(&self) -> bool {
        self.stated.is_none() && !self.is_in_list
    }
}

impl Dialect for Ctest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some(run) = self.run.as_mut().filter(|run| run.is_under_way())
            && let Some((number, output)) = lines::numbered(line)
        {
            if let Some(entry) = run.running.get_mut(&number) {
                entry.print(output, log);
            }
            return true;
        }
        self.own_line(line, log);
        self.run.as_ref().is_some_and(Run::is_under_way)
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        self.record_failed(log);
        let Some(run) = self.run.take() else { return };
        let is_under_way = run.is_under_way();
        let failed = run.outcomes.values().filter(|&&outcome| outcome == Outcome::Failed).count();
        let read = Totals { tests: run.outcomes.len() as i32, failed: failed as i32 };
        if let Some(stated) = run.stated {
            // A log whose start is lost has only the failures.
            let tests = if run.has_start { stated.tests } else { 0 };
            Totals { tests, ..stated }.compare(read, "ctest", &mut log.report);
        }
        log.has_lost_a_run |= is_under_way && !run.outcomes.is_empty();
        for (number, entry) in run.running.into_iter().filter(|_| is_under_way) {
            let key = self.key(number, &entry.name);
            self.keep(key, entry.abort(ending, log), false);
        }
    }

    fn log_ended(&mut self, log: &mut Log) {
        let tried = std::mem::take(&mut self.tried);
        // An entry that could not start fails under its own name, which its cases replace once it can.
        if tried.values().any(|report| !report.results.files.contains_key(FILE)) {
            log.report.quiet.add_suite(FILE.to_owned(), tried.len() as i32);
        }
        tried.into_values().for_each(|report| log.report.add_beside(report));
    }
}

impl Ctest {
    fn own_line(&mut self, line: &str, log: &mut Log) {
        let text = line.trim_start();
        if let Some((number, name)) = lines::start(text) {
            let run = self.under_way(log);
            if run.running.len() < MAX_RUNNING {
                run.running.insert(number, Entry::named(name));
            }
        } else if let Some(verdict) = lines::result(text) {
            self.under_way(log);
            self.end_entry(verdict, log);
        } else if let Some(folder) = text.strip_prefix("Test project ") {
            self.process_ended(Ending::UNEXPLAINED, log);
            self.project = folder.to_owned();
            self.under_way(log).has_start = true;
        } else if let Some(stated) = lines::totals(text) {
            self.under_way(log).stated = Some(stated);
            log.run_finished();
        } else if text == "The following tests FAILED:" {
            self.record_failed(log);
            self.run.get_or_insert_default().is_in_list = true;
        } else if self.run.as_ref().is_some_and(|run| run.is_in_list) {
            self.listed(text, log);
        } else if let Some((_, entry, _)) = self.run.as_mut().and_then(|run| run.failed.as_mut()) {
            entry.output.push_line(line);
        }
    }

    /// Begins a run unless one is under way.
    fn under_way(&mut self, log: &mut Log) -> &mut Run {
        if self.run.as_ref().is_some_and(|run| !run.is_under_way()) {
            self.process_ended(Ending::UNEXPLAINED, log);
        }
        self.record_failed(log);
        log.in_run(FORMAT);
        self.run.get_or_insert_default()
    }

    fn end_entry(&mut self, Verdict { number, name, word, took }: Verdict<'_>, log: &mut Log) {
        let run = self.run.get_or_insert_default();
        let mut entry = run.running.remove(&number).unwrap_or_default();
        name.clone_into(&mut entry.name);
        entry.took = took;
        let outcome = outcome_of(&word);
        run.outcomes.insert(number, outcome);
        if outcome == Outcome::Failed {
            run.failed = Some((number, entry, word));
        } else {
            self.keep(self.key(number, name), entry.end(&word, log), outcome == Outcome::Passed);
        }
    }

    fn record_failed(&mut self, log: &mut Log) {
        if let Some((number, entry, word)) = self.run.as_mut().and_then(|run| run.failed.take()) {
            self.keep(self.key(number, &entry.name), entry.end(&word, log), false);
        }
    }

    /// Standard error can put lines of its own into the list.
    fn listed(&mut self, text: &str, log: &mut Log) {
        let Some(verdict) = lines::listed(text) else { return };
        let outcomes = &self.run.get_or_insert_default().outcomes;
        let is_known = outcomes.get(&verdict.number) == Some(&Outcome::Failed);
        if !is_known && verdict.word != "Disabled" && outcome_of(&verdict.word) == Outcome::Failed {
            log.in_run(FORMAT);
            log.run_finished();
            self.end_entry(verdict, log);
            self.record_failed(log);
        }
    }

    fn key(&self, number: u32, name: &str) -> EntryKey {
        EntryKey { project: self.project.clone(), number, name: name.to_owned() }
    }

    fn keep(&mut self, key: EntryKey, mut report: Report, has_passed: bool) {
        if let Some(mut earlier) = self.tried.remove(&key) {
            // A try that passes may not name all that the one before it failed with.
            let failed =
                earlier.results.all_mut().filter(|result| result.outcome == Outcome::Failed);
            failed.filter(|_| has_passed).for_each(|result| result.outcome = Outcome::Flaky);
            earlier.results.append(report.results);
            report.results = earlier.results;
        }
        self.tried.insert(key, report);
    }
}

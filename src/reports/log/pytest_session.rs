//! One pytest run in a log. What it says of a test is spread over the progress lines, the traces
//! and the summary, and comes together when the run ends.

use foldhash::HashMap;

use super::{
    Ending, Log, MAX_TOTAL_TRACE_BYTES,
    pytest_lines::{self as lines, Verdict},
};
use crate::{
    model::{Counts, Outcome, Results, TestName, TestResult},
    recognize::{cut, regex},
    reports::{
        identity,
        text::{self, Transcript},
    },
};

/// More than any machine has workers.
const MAX_RUNNING: usize = 512;

/// Where a trace stands. An earlier one explains a test better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Failures,
    Errors,
    Reruns,
}

#[derive(Default)]
pub struct Session {
    results: Results,
    /// Ids that have no verdict yet: one, or one for each worker.
    running: Vec<String>,
    pub has_workers: bool,
    /// What has been printed since the running test started.
    pub output: Transcript,
    /// Why a worker died, until the test that it ran is named.
    worker_crash: Option<TestResult>,
    /// The results as they came, so the closing counts have nothing to add.
    is_verbose: bool,
    marks: Counts,
    marked_file: String,
    block: Option<(Section, String, Transcript)>,
    is_captured: bool,
    /// By the heading of each trace.
    traces: HashMap<String, Vec<(Section, TestResult)>>,
    trace_bytes: usize,
    teardown_errors: Vec<String>,
}

impl Session {
    pub fn is_waiting(&self) -> bool {
        !self.has_workers && !self.running.is_empty()
    }

    pub fn is_captured(&self) -> bool {
        self.is_captured
    }

    pub fn started(&mut self, node_id: &str, printed: &str) {
        if !self.has_workers {
            self.running.clear();
            self.output.clear();
        }
        self.running.retain(|other| other != node_id);
        self.running.truncate(MAX_RUNNING);
        self.running.push(node_id.to_owned());
        self.output.push_line(printed);
    }

    pub fn ran_as_started(&mut self, verdict: Verdict, reason: &str, log: &mut Log) {
        if let Some(node_id) = self.running.last().cloned() {
            self.ran(&node_id, verdict, reason, log);
        }
    }

    pub fn ran(&mut self, node_id: &str, verdict: Verdict, reason: &str, log: &mut Log) {
        self.is_verbose = true;
        self.running.retain(|other| self.has_workers && other != node_id);
        if !self.has_workers {
            self.output.clear();
        }
        if !matches!(verdict, Verdict::Final(_)) {
            self.running.push(node_id.to_owned());
        }
        match self
            .worker_crash
            .take_if(|_| matches!(verdict, Verdict::Final(Outcome::Failed) | Verdict::Rerun))
        {
            Some(crash) => self.note(
                node_id,
                TestResult { outcome: outcome_of(verdict).unwrap_or(crash.outcome), ..crash },
            ),
            None => self.summarized(node_id, verdict, reason, log),
        }
    }

    pub fn summarized(&mut self, node_id: &str, verdict: Verdict, message: &str, log: &mut Log) {
        let result = match outcome_of(verdict) {
            Some(Outcome::Skipped) => log.reasons.skipped(message),
            Some(outcome) if outcome.had_failure() => text::failure(outcome, message, ""),
            Some(outcome) => TestResult::bare(outcome),
            None => return,
        };
        self.note(node_id, result);
    }

    /// Within one run the worst word counts: a teardown or a subtest can fail a test that "passed".
    fn note(&mut self, node_id: &str, result: TestResult) {
        let test = identity::of_node_id(node_id);
        match self.results.get_mut(&test) {
            Some(known)
                if result.outcome > known.outcome
                    && result.message.is_none()
                    && known.outcome.had_failure() =>
            {
                known.outcome = result.outcome
            }
            Some(known)
                if result.outcome > known.outcome
                    || (result.outcome == known.outcome && known.message.is_none()) =>
            {
                *known = result
            }
            Some(_) => {}
            None => self.results.record(&test.file, test.name, result),
        }
    }

    pub fn worker_died(&mut self) {
        self.worker_crash =
            Some(text::crash(&self.output, "The worker crashed while this test was running"));
        self.output.clear();
    }

    pub fn marked(&mut self, file: &str, marks: &str, printed: &str) {
        if !file.is_empty() {
            self.marked_file = TestName::canonical_file(file);
        }
        let outcomes = marks.chars().filter_map(|mark| match mark {
            '.' | 'X' => Some(Outcome::Passed),
            'F' | 'E' => Some(Outcome::Failed),
            's' => Some(Outcome::Skipped),
            'x' => Some(Outcome::Xfailed),
            _ => None,
        });
        self.marks = self.marks + outcomes.collect();
        self.output.clear();
        self.output.push_line(printed);
    }

    pub fn detail(&mut self, section: Option<Section>, line: &str) {
        if let Some(heading) = lines::rule_title(line, '_') {
            self.close_block();
            self.block =
                section.map(|section| (section, heading.to_owned(), Transcript::default()));
        } else if let Some(title) = lines::rule_title(line, '-') {
            // Plugins add their own rules after the last trace.
            if title.starts_with("Captured ") || title.starts_with("generated ") {
                self.close_block();
                self.is_captured = title.starts_with("Captured ");
            }
        } else if let Some((.., trace)) = &mut self.block {
            trace.push_line(line);
        }
    }

    pub fn close_block(&mut self) {
        self.is_captured = false;
        let Some((section, heading, trace)) = self.block.take() else { return };
        let subject = regex!(r"^ERROR (at (setup|teardown) of|collecting) ").replace(&heading, "");
        let name = lines::split_name(&subject).0.to_owned();
        let mut result =
            text::failure(Outcome::Failed, "", &regex!(r"\A\[gw\d+\] .*\n").replace(&trace, ""));
        self.trace_bytes += trace.len();
        if self.trace_bytes > MAX_TOTAL_TRACE_BYTES {
            result.trace = None;
            result.message = Some(cut(result.message(), 300).into());
        }
        if heading.starts_with("ERROR collecting ") {
            return self.note(&name, result);
        }
        if heading.starts_with("ERROR at teardown") {
            self.teardown_errors.push(name.clone());
        }
        self.traces.entry(name).or_default().push((section, result));
    }

    pub fn finish(mut self, totals: Counts, log: &mut Log) {
        self.close_block();
        // A test whose teardown failed is among the passed ones too.
        let has_failed = |name: &String| {
            self.traces
                .get(name)
                .is_some_and(|all| all.iter().any(|trace| trace.0 == Section::Failures))
        };
        let torn_down = self.teardown_errors.iter().filter(|name| !has_failed(name)).count() as i32;
        self.conclude(Counts { passed: totals.passed - torn_down, ..totals }, log);
    }

    pub fn abort(mut self, ending: Ending<'_>, log: &mut Log) {
        let has_reported = self.block.is_some() || !self.traces.is_empty();
        let victim = ending.victim(&self.output).filter(|_| !has_reported);
        let mut victims = std::mem::take(&mut self.running);
        // Without `-v`, only the file that was running is known.
        if victims.is_empty()
            && !self.marked_file.is_empty()
            && text::crash_line(&self.output).is_some()
        {
            victims.push(self.marked_file.clone());
        }
        for (node_id, result) in
            victims.iter().filter_map(|node_id| Some((node_id, victim.clone()?)))
        {
            self.note(node_id, result);
        }
        let marks = self.marks;
        self.conclude(marks, log);
    }

    fn conclude(mut self, told: Counts, log: &mut Log) {
        self.close_block();
        for (file, tests) in &mut self.results.files {
            for (name, result) in
                tests.iter_mut().filter(|(_, result)| result.outcome.had_failure())
            {
                // A crash has its trace already, and a better one.
                if let Some(explained) =
                    take_trace(&mut self.traces, file, name).filter(|_| result.trace.is_none())
                {
                    *result = TestResult { outcome: result.outcome, ..explained };
                }
                log.ration(result);
            }
        }
        if !self.is_verbose {
            if self.results.counts().failed == 0 {
                self.name_by_traces();
            }
            let named = self.results.counts();
            let beyond = |told: i32, named: i32| (told - named).max(0);
            let file_level =
                self.results.files.values().filter(|tests| tests.contains_key("")).count() as i32;
            let unnamed = Counts {
                passed: beyond(told.passed, named.passed + named.flaky),
                // Where any is named all are, and the count has each failed subtest besides.
                failed: if named.failed > file_level { 0 } else { told.failed },
                flaky: 0,
                skipped: beyond(told.skipped, named.skipped),
                xfailed: beyond(told.xfailed, named.xfailed),
            };
            log.report.unnamed = log.report.unnamed + unnamed;
        }
        log.report.results.append(self.results);
    }

    /// A run with no summary of its failures names them only in the headings of their traces.
    fn name_by_traces(&mut self) {
        for (heading, traces) in std::mem::take(&mut self.traces) {
            for (_, result) in traces.into_iter().filter(|(section, _)| *section != Section::Reruns)
            {
                let place = regex!(r"(?m)^(\S*test\S*\.py):\d+:")
                    .captures(result.trace.as_deref().unwrap_or_default());
                let Some(file) = place.map(|place| place[1].to_owned()) else { continue };
                let (name, parameters) =
                    heading.split_at(heading.find('[').unwrap_or(heading.len()));
                self.note(&format!("{file}::{}{parameters}", name.replace('.', "::")), result);
            }
        }
    }
}

fn outcome_of(verdict: Verdict) -> Option<Outcome> {
    match verdict {
        Verdict::Final(outcome) => Some(outcome),
        // It stays so if the next try passes.
        Verdict::Rerun => Some(Outcome::Flaky),
        Verdict::SubtestFailed => Some(Outcome::Failed),
        Verdict::SubtestOther => None,
    }
}

/// A heading is `Class.name`, which tests of several files can share.
fn take_trace(
    traces: &mut HashMap<String, Vec<(Section, TestResult)>>,
    file: &str,
    name: &str,
) -> Option<TestResult> {
    let (bare, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
    let heading = format!("{}{parameters}", bare.replace("::", "."));
    let candidates = traces.get_mut(&heading)?;
    let rank = |(section, result): &(Section, TestResult)| {
        (!result.trace.as_deref().unwrap_or_default().contains(file), *section)
    };
    let best = (0..candidates.len()).min_by_key(|&index| rank(&candidates[index]))?;
    let (_, result) = candidates.remove(best);
    if candidates.is_empty() {
        traces.remove(&heading);
    }
    Some(result)
}

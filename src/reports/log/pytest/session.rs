//! One pytest run in a log. What it says of a test is spread over the progress lines, the traces
//! and the summary, and comes together when the run ends.

use std::collections::BTreeMap;

use super::{
    lines::{self, Certainty, Closing, Heard, Verdict},
    stack,
    traces::Traces,
};
use crate::{
    model::{Counts, Outcome, Results, TestName, TestResult, Took},
    recognize::errors,
    reports::{
        identity,
        log::{Ending, Log},
        text::{self, Transcript},
        totals::Totals,
    },
};

/// More than any machine has workers.
const MAX_RUNNING: usize = 512;

#[derive(Default)]
pub struct Session {
    pub has_start: bool,
    pub has_workers: bool,
    /// A runner such as PyTorch's stops it at each failure, and goes on in another.
    pub is_one_of_many: bool,
    /// Its progress has come to 100%.
    pub has_reached_end: bool,
    pub root: String,
    /// pytest's words on why it stopped early.
    pub stop: Option<String>,
    /// What has been printed since the running test started.
    pub output: Transcript,
    pub traces: Traces,
    results: Results,
    /// Ids that have no sure verdict yet: one, or one for each worker.
    running: Vec<String>,
    /// The best guess at the running test's verdict, until the next test shows that no other comes.
    guess: Option<Guess>,
    /// The time that stood beside the latest verdict, until that is recorded.
    pub verdict_time: Option<Took>,
    /// The sum of each test's rows in `--durations`.
    stage_times: BTreeMap<String, Took>,
    /// Tests that printed a failure's word beside another verdict. Their traces decide.
    disputed: Vec<String>,
    /// Why a worker died, until the test that it ran is named.
    worker_crash: Option<TestResult>,
    /// The verdicts that came one by one. There are none without `-v`.
    verdicts: Counts,
    is_verbose: bool,
    has_subtests: bool,
    summarized_failures: i32,
    marks: Counts,
    marked_file: String,
    /// How many tests of each file ran, by their marks.
    marked_sizes: BTreeMap<String, i32>,
}

struct Guess {
    outcome: Outcome,
    reason: String,
    certainty: Certainty,
}

impl Session {
    pub fn is_waiting(&self) -> bool {
        !self.has_workers && !self.running.is_empty()
    }

    pub fn started(&mut self, node_id: &str, log: &mut Log) {
        self.accept_guess(log);
        if !self.has_workers {
            self.running.clear();
            self.output.clear();
        }
        self.running.retain(|other| other != node_id);
        self.running.truncate(MAX_RUNNING);
        self.running.push(node_id.to_owned());
    }

    /// Takes in what may be the running test's verdict, which stands in `line`.
    pub fn hear(&mut self, heard: &Heard<'_>, line: &str, log: &mut Log) {
        let Some(node_id) = self.running.last().cloned() else { return };
        self.verdict_time = lines::time_after_verdict(line);
        let outcome = match heard.verdict {
            Verdict::Final(outcome) if heard.certainty != Certainty::Sure => outcome,
            verdict => {
                self.guess = None;
                return self.ran(&node_id, verdict, heard.reason, log);
            }
        };
        self.output.push_line(line);
        let has_failed = outcome == Outcome::Failed;
        let earlier = self.guess.as_ref().map(|guess| guess.outcome == Outcome::Failed);
        if earlier.is_some_and(|had_failed| had_failed != has_failed) {
            self.disputed.push(node_id);
        }
        if !has_failed || earlier != Some(false) {
            let reason = if has_failed { "" } else { heard.reason }.to_owned();
            self.guess = Some(Guess { outcome, reason, certainty: heard.certainty });
        }
    }

    pub fn accept_guess(&mut self, log: &mut Log) {
        if let Some((guess, node_id)) = self.guess.take().zip(self.running.last().cloned()) {
            self.ran(&node_id, Verdict::Final(guess.outcome), &guess.reason, log);
        }
    }

    pub fn ran(&mut self, node_id: &str, verdict: Verdict, reason: &str, log: &mut Log) {
        self.is_verbose = true;
        self.running.retain(|other| self.has_workers && other != node_id);
        if !self.has_workers {
            self.output.clear();
        }
        match verdict {
            Verdict::Final(outcome) => self.verdicts = self.verdicts + Counts::from_iter([outcome]),
            _ => self.running.push(node_id.to_owned()),
        }
        let is_failure = matches!(verdict, Verdict::Final(Outcome::Failed) | Verdict::Rerun);
        match self.worker_crash.take_if(|_| is_failure) {
            Some(crash) => {
                let outcome = outcome_of(verdict).unwrap_or(crash.outcome);
                self.note(node_id, TestResult { outcome, ..crash });
            }
            None => self.told(node_id, verdict, reason, log),
        }
    }

    pub fn summarized(&mut self, node_id: &str, verdict: Verdict, message: &str, log: &mut Log) {
        let is_failure = outcome_of(verdict) == Some(Outcome::Failed);
        self.summarized_failures = self.summarized_failures.saturating_add(is_failure.into());
        self.told(node_id, verdict, message, log);
    }

    fn told(&mut self, node_id: &str, verdict: Verdict, message: &str, log: &mut Log) {
        self.has_subtests |= matches!(verdict, Verdict::SubtestFailed | Verdict::SubtestOther);
        let result = match outcome_of(verdict) {
            Some(Outcome::Skipped) => log.reasons.skipped(message),
            Some(outcome) if outcome.had_failure() => text::failure(outcome, message, ""),
            Some(outcome) => TestResult::bare(outcome),
            None => return,
        };
        self.note(node_id, result);
    }

    pub fn add_stage_time(&mut self, node_id: &str, took: Took) {
        let sum = self.stage_times.entry(node_id.to_owned()).or_default();
        *sum = [*sum, took].into_iter().sum();
    }

    /// Within one run the worst word counts: a teardown or a subtest can fail a test that "passed".
    fn note(&mut self, node_id: &str, result: TestResult) {
        let result = result.taking(self.verdict_time.take());
        let test = identity::of_node_id(node_id);
        self.results.note_path(node_id, &test.file);
        match self.results.get_mut(&test) {
            Some(known) if known.outcome.had_failure() && result.message.is_none() => {
                known.outcome = known.outcome.max(result.outcome);
            }
            _ => self.results.record_beside(&test.file, test.name, result),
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
        let counts: Counts = outcomes.collect();
        self.marks = self.marks + counts;
        if !self.marked_file.is_empty() {
            let size = self.marked_sizes.entry(self.marked_file.clone()).or_default();
            *size = size.saturating_add(counts.passed + counts.failed);
        }
        self.output.clear();
        self.output.push_line(printed);
    }

    pub fn finish(mut self, closing: Closing, log: &mut Log) {
        self.accept_guess(log);
        self.traces.close_block();
        let passed = closing.counts.passed - self.traces.failed_after_passing();
        self.explain_failures(log);
        for (node_id, took) in &self.stage_times {
            if let Some(result) = self.results.get_mut(&identity::of_node_id(node_id)) {
                result.took.get_or_insert(*took);
            }
        }
        self.compare_counts(closing, log);
        log.is_run_in_parts |= self.is_one_of_many;
        match self.stop.take() {
            Some(stop) if stop.contains("stopping after") => {
                log.has_stopped_at_failure |= !self.has_reached_end;
            }
            Some(stop) => log.report.doubt(format!("pytest stopped early: {stop}.")),
            None => {}
        }
        let ran = closing.counts.passed.saturating_add(closing.counts.failed);
        self.hand_over(Counts { passed, failed: 0, ..closing.counts }, ran, log);
    }

    pub fn abort(mut self, ending: Ending<'_>, log: &mut Log) {
        let has_crashed = errors::crash_line(&self.output).is_some();
        self.guess.take_if(|guess| has_crashed && guess.certainty == Certainty::Doubtful);
        self.accept_guess(log);
        if let Some(result) = ending.victim(&self.output).filter(|_| !self.traces.has_any()) {
            for node_id in std::mem::take(&mut self.running) {
                self.note(&node_id, result.clone());
            }
            if has_crashed && !self.is_verbose && self.results.files.is_empty() {
                self.blame_file(result);
            }
        }
        self.traces.close_block();
        self.explain_failures(log);
        let named = self.results.counts();
        log.has_lost_a_run |= self.has_start && !self.is_one_of_many && named.failed == 0;
        // Where any failure is named all are, and the marks have each failed subtest besides.
        let file_level = self.results.files.values().filter(|tests| tests.contains_key("")).count();
        let failed = if named.failed > file_level as i32 { 0 } else { self.marks.failed };
        let marks = self.marks;
        self.hand_over(Counts { failed, ..marks }, marks.passed.saturating_add(marks.failed), log);
    }

    /// Without `-v` the test's whole id is not known, so its file fails.
    fn blame_file(&mut self, mut result: TestResult) {
        let victim = stack::victim(&self.output, &self.root);
        if let Some(victim) = &victim {
            result.message = Some(format!("{}\nin {}", result.message(), victim.function).into());
        }
        let marked = Some(self.marked_file.clone()).filter(|file| !file.is_empty());
        if let Some(file) = marked.or(victim.map(|victim| victim.file)) {
            self.note(&file, result);
        }
    }

    fn explain_failures(&mut self, log: &mut Log) {
        for (file, result) in std::mem::take(&mut self.traces.uncollected) {
            // The summary has cut its message short.
            match self.results.get_mut(&identity::of_node_id(&file)) {
                Some(known) => *known = result,
                None => self.note(&file, result),
            }
        }
        for node_id in std::mem::take(&mut self.disputed) {
            if self.traces.has_failure_of(&identity::of_node_id(&node_id).name) {
                self.note(&node_id, TestResult::bare(Outcome::Failed));
            }
        }
        for (file, tests) in &mut self.results.files {
            for (name, result) in
                tests.iter_mut().filter(|(_, result)| result.outcome.had_failure())
            {
                // A crash has its trace already, and a better one.
                if let Some(explained) =
                    self.traces.take(file, name).filter(|_| result.trace.is_none())
                {
                    *result =
                        TestResult { outcome: result.outcome, took: result.took, ..explained };
                }
                log.ration(result);
            }
        }
        // A run with no summary of its failures names them only in the headings of their traces.
        if !self.is_verbose && self.summarized_failures == 0 {
            for (node_id, result) in self.traces.take_rest() {
                self.note(&node_id, result);
            }
        }
    }

    fn compare_counts(&self, closing: Closing, log: &mut Log) {
        let named = self.results.counts().failed;
        let stated_failures = closing.counts.failed.saturating_add(closing.errors);
        if named > 0 && stated_failures == 0 {
            log.report.doubt(format!("pytest counts no failure, and {named} were read."));
        }
        // pytest counts each failed subtest and each error of one test, so its lines are counted too.
        let lines = [self.verdicts.failed, self.summarized_failures, self.traces.count];
        let failed = match lines.into_iter().max() {
            _ if named == 0 => 0,
            _ if self.has_subtests || closing.has_subtests => stated_failures,
            most => most.unwrap_or(0).max(named),
        };
        Totals { tests: 0, failed: stated_failures }.compare(
            Totals { tests: 0, failed },
            "pytest",
            &mut log.report,
        );
        if self.is_verbose && self.has_start && !self.has_subtests && !closing.has_subtests {
            // Some skips have no line of their own, so only the tests that ran are compared.
            let ran =
                |passed: i32| Totals { tests: passed.saturating_add(stated_failures), failed: 0 };
            ran(closing.counts.passed).compare(
                ran(self.verdicts.passed),
                "pytest",
                &mut log.report,
            );
        }
    }

    /// Without `-v`, the results in `told` that have no name are counted.
    fn hand_over(self, told: Counts, ran: i32, log: &mut Log) {
        if !self.is_verbose {
            let named = self.results.counts();
            let beyond = |told: i32, named: i32| (told - named).max(0);
            let unnamed = Counts {
                passed: beyond(told.passed, named.passed + named.flaky),
                failed: told.failed,
                flaky: 0,
                skipped: beyond(told.skipped, named.skipped),
                xfailed: beyond(told.xfailed, named.xfailed),
            };
            log.report.unnamed = log.report.unnamed + unnamed;
            if named.passed == 0 {
                self.note_sizes(ran, log);
            }
        }
        log.report.results.append(self.results);
    }

    /// The marks count only if they have all passes, since tests' output can hide some.
    fn note_sizes(&self, ran: i32, log: &mut Log) {
        let sizes = &mut log.report.quiet;
        let marked = self.marked_sizes.values().fold(0, |sum: i32, &size| sum.saturating_add(size));
        if self.marked_sizes.is_empty() || marked < ran {
            sizes.nameless = sizes.nameless.saturating_add(ran);
        } else {
            self.marked_sizes.iter().for_each(|(file, &size)| sizes.add_suite(file.clone(), size));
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

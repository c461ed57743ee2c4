//! Runners that start one script for each file, read by the patterns that the settings give. What a
//! script prints is read like a log of its own. One that names no tests counts as a single test.

use regex::Captures;

use super::{Dialect, Ending, Log, runners::Runners};
use crate::{
    model::{Launch, Outcome, Pattern, Report, ScriptRunner, TestName, TestResult, Took},
    recognize::errors,
    reports::text::{self, Transcript},
};

const FORMAT: &str = "script-log";
const TIMED_OUT: &str = "The file ran out of time";

pub struct Scripts<'a> {
    known: &'a [ScriptRunner],
    /// The one that has started a file in this process.
    runner: Option<&'a ScriptRunner>,
    /// The line before was a start that named no file.
    awaits_command: Option<&'a ScriptRunner>,
    /// How many files a runner has said that it has.
    planned: usize,
    tries: Vec<Try>,
    /// What the last of the tries has printed.
    printed: Option<Printed>,
}

/// One run of one file.
struct Try {
    /// As a person would start it.
    path: String,
    file: String,
    verdict: Option<Verdict>,
    took: Option<Took>,
    report: Report,
}

/// A later one in this list overrules an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Passed,
    Skipped,
    Failed,
    TimedOut,
}

struct Printed {
    runners: Runners<'static>,
    output: Transcript,
    /// The cases that have announced themselves.
    cases: Vec<String>,
}

impl Dialect for Scripts<'_> {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some((runner, path)) = self.started(line) {
            self.start(runner, path, log);
        } else if let Some(planned) = self.planned_in(line) {
            self.planned = self.planned.max(planned);
        } else if let Some(runner) = self.runner
            && !self.take_own_line(runner, line, log)
            && self.is_running()
            && let Some(printed) = &mut self.printed
        {
            printed.line(runner, line);
        }
        self.is_running()
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        self.close_try(ending, log);
        self.compare_with_plan(log);
        let last_verdicts = self.tries.iter().map(|one| (&one.file, one.verdict));
        let last_verdicts = foldhash::HashMap::from_iter(last_verdicts);
        log.has_lost_a_run |= last_verdicts.values().any(|last| *last == Some(Verdict::TimedOut));
        for one in self.tries.drain(..) {
            one.hand_over(log);
        }
        if self.runner.take().is_some() {
            log.run_finished();
        }
    }
}

impl<'a> Scripts<'a> {
    pub fn new(known: &'a [ScriptRunner]) -> Self {
        Self {
            known,
            runner: None,
            awaits_command: None,
            planned: 0,
            tries: Vec::new(),
            printed: None,
        }
    }

    fn is_running(&self) -> bool {
        self.tries.last().is_some_and(|last| last.verdict.is_none())
    }

    /// The runner that starts a file with this line, and that file's path.
    fn started(&mut self, line: &str) -> Option<(&'a ScriptRunner, String)> {
        if let Some(runner) = self.awaits_command.take() {
            return Some((runner, path_in(&find(&runner.command, line)?, runner)?));
        }
        let runner = self.known.iter().find(|runner| runner.start.0.is_match(line))?;
        if runner.command.is_some() {
            self.awaits_command = Some(runner);
            return None;
        }
        Some((runner, path_in(&runner.start.0.captures(line)?, runner)?))
    }

    fn start(&mut self, runner: &'a ScriptRunner, path: String, log: &mut Log) {
        self.close_try(Ending::BLAMELESS, log);
        log.in_run(FORMAT);
        self.runner = Some(runner);
        let one = Try::at(path);
        let mut runners = Runners::under(None);
        runners.log.running_file.clone_from(&one.file);
        self.printed = Some(Printed { runners, output: Transcript::default(), cases: Vec::new() });
        self.tries.push(one);
    }

    /// Returns whether the line is one of the runner's own.
    fn take_own_line(&mut self, runner: &ScriptRunner, line: &str, log: &mut Log) -> bool {
        let time = find(&runner.time, line);
        if let Some(parts) = &time
            && let Some(one) = self.try_named_in(parts, runner)
        {
            one.took = parts.name("seconds").and_then(|seconds| Took::parse(seconds.as_str()));
        }
        let patterns = [
            (Verdict::TimedOut, runner.timed_out.as_ref()),
            (Verdict::Failed, Some(&runner.failed)),
            (Verdict::Skipped, runner.skipped.as_ref()),
            (Verdict::Passed, Some(&runner.passed)),
        ];
        let told = patterns
            .into_iter()
            .find_map(|(verdict, pattern)| Some((verdict, pattern?.0.captures(line)?)));
        let Some((verdict, parts)) = told else { return time.is_some() };
        // A runner may skip a file, or fail on it, without starting it.
        if verdict != Verdict::Passed
            && self.try_named_in(&parts, runner).is_none()
            && let Some(path) = path_in(&parts, runner)
        {
            self.close_try(Ending::BLAMELESS, log);
            self.tries.push(Try::at(path));
        }
        if let Some(one) = self.try_named_in(&parts, runner) {
            one.verdict = one.verdict.max(Some(verdict));
        }
        true
    }

    /// The last try at the file that a line is about.
    fn try_named_in(&mut self, parts: &Captures<'_>, runner: &ScriptRunner) -> Option<&mut Try> {
        let file = path_in(parts, runner).map(|path| TestName::canonical_file(&path));
        self.tries.iter_mut().rfind(|one| file.as_ref().is_none_or(|file| is_same(file, &one.file)))
    }

    /// A runner may say so before its first file, or after its last.
    fn planned_in(&self, line: &str) -> Option<usize> {
        let runners = self.runner.map_or(self.known, std::slice::from_ref);
        let parts = runners.iter().find_map(|runner| find(&runner.planned, line))?;
        parts.name("files")?.as_str().parse().ok()
    }

    fn compare_with_plan(&mut self, log: &mut Log) {
        let planned = std::mem::take(&mut self.planned);
        let started = foldhash::HashSet::from_iter(self.tries.iter().map(|one| &one.file)).len();
        if self.runner.is_some() && started < planned {
            log.report.doubt(format!("The runner stopped after {started} of its {planned} files."));
        }
    }

    /// `ending` counts only for a file that has no verdict.
    fn close_try(&mut self, ending: Ending<'_>, log: &mut Log) {
        let (Some(printed), Some(one)) = (self.printed.take(), self.tries.last_mut()) else {
            return;
        };
        let ending = match one.verdict {
            None => ending,
            Some(Verdict::TimedOut) => Ending { death: Some(TIMED_OUT), ..Ending::UNEXPLAINED },
            Some(Verdict::Failed) => Ending::UNEXPLAINED,
            Some(Verdict::Passed | Verdict::Skipped) => Ending::BLAMELESS,
        };
        one.report = printed.into_report(one, ending);
        one.report.results.all_mut().for_each(|result| log.ration(result));
    }
}

impl Printed {
    fn line(&mut self, runner: &ScriptRunner, line: &str) {
        if let Some(parts) = find(&runner.case, line) {
            let names = [parts.name("class"), parts.name("name")].into_iter().flatten();
            self.cases.push(Vec::from_iter(names.map(|name| name.as_str())).join("::"));
        }
        self.output.push_line(line);
        self.runners.line(line);
    }

    fn into_report(mut self, one: &Try, ending: Ending<'_>) -> Report {
        let mut report = self.runners.finish(ending);
        // pytest names the file from its own root folder.
        let files = std::mem::take(&mut report.results.files);
        for (file, tests) in files {
            let file = if is_same(&file, &one.file) { &one.file } else { &file };
            for (name, result) in tests {
                report.results.record_beside(file, name, result);
            }
        }
        let has_finished = !report.format.is_empty() && !report.truncated;
        let failure = match one.verdict {
            Some(Verdict::Passed | Verdict::Skipped) => None,
            Some(Verdict::Failed) => {
                let message = errors::of_program(&self.output, "Failed");
                Some(text::failure(Outcome::Failed, &message, &self.output))
            }
            None if has_finished => None,
            Some(Verdict::TimedOut) | None => ending.victim(&self.output),
        };
        if let Some(failure) = failure.filter(|_| report.results.counts().failed == 0) {
            // Where the cases did not come to their end, the last that began is the one to blame.
            let case = self.cases.pop().filter(|_| !has_finished);
            report.results.record_beside(&one.file, case.unwrap_or_default(), failure);
        }
        if has_finished {
            name_passes(&mut report, &one.file, self.cases);
        }
        report
    }
}

/// A case can skip itself after it has begun, so the counts must leave room for all of them.
fn name_passes(report: &mut Report, file: &str, mut cases: Vec<String>) {
    cases.sort();
    cases.dedup();
    cases.retain(|case| report.results.get_mut(&TestName::new(file, case)).is_none());
    let count = i32::try_from(cases.len()).unwrap_or(i32::MAX);
    if count > report.unnamed.passed {
        return;
    }
    report.unnamed.passed -= count;
    for case in cases {
        report.results.record(file, case, TestResult::bare(Outcome::Passed));
    }
}

impl Try {
    fn at(path: String) -> Self {
        let file = TestName::canonical_file(&path);
        Self { path, file, verdict: None, took: None, report: Report::default() }
    }

    fn hand_over(self, log: &mut Log) {
        let Self { path, file, verdict, took, mut report } = self;
        let has_named_cases =
            report.results.files.values().flatten().any(|(name, _)| !name.is_empty());
        let has_lost_cases = verdict.is_none() && (report.truncated || report.format.is_empty());
        log.has_lost_a_run |= has_lost_cases;
        let own = match verdict {
            Some(Verdict::Skipped) => Some(log.reasons.skipped("The runner skips this file")),
            Some(Verdict::Passed) if !has_named_cases => Some(TestResult::bare(Outcome::Passed)),
            Some(Verdict::Failed | Verdict::TimedOut) if report.results.counts().failed == 0 => {
                Some(text::failure(Outcome::Failed, "Failed", ""))
            }
            _ => None,
        };
        if let Some(own) = own {
            report.results.record_beside(&file, "", own);
        }
        if let Some(whole) = report.results.get_mut(&TestName::new(&file, "")) {
            whole.took = took;
        }
        let results = &mut log.report.results;
        if verdict == Some(Verdict::Passed) {
            // A try that passes may not name all that the one before it failed with.
            let earlier =
                results.files.get_mut(&file).into_iter().flat_map(|tests| tests.values_mut());
            let failed = earlier.filter(|result| result.outcome == Outcome::Failed);
            failed.for_each(|result| result.outcome = Outcome::Flaky);
        }
        report.results.launches.retain(|own, _| *own != file);
        results.append(std::mem::take(&mut report.results));
        match has_named_cases {
            true => results.note_path(&path, &file),
            false => results.note_launch(&file, Launch::Script(path)),
        }
        let ran = std::mem::take(&mut report.quiet.nameless);
        if ran > 0 && report.unnamed.passed > 0 {
            report.quiet.add_suite(file, ran);
        }
        // A file that failed may well have stopped early.
        report.mismatch.take_if(|_| verdict > Some(Verdict::Skipped) && report.unnamed.failed == 0);
        log.report.add_beside(report);
    }
}

fn find<'l>(pattern: &Option<Pattern>, line: &'l str) -> Option<Captures<'l>> {
    pattern.as_ref()?.0.captures(line)
}

fn path_in(parts: &Captures<'_>, runner: &ScriptRunner) -> Option<String> {
    let written = parts.name("file")?.as_str();
    let inner = find(&runner.path, written).and_then(|parts| parts.get(1));
    Some(inner.map_or(written, |inner| inner.as_str()).to_owned())
}

/// Whether the two paths differ only in the folder that they start from.
fn is_same(one: &str, other: &str) -> bool {
    let ends_in = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    ends_in(one, other) || ends_in(other, one)
}

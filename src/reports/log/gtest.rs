//! gtest's console output, and absltest's, which imitates it.

use super::{Dialect, Ending, Log};
use crate::{
    model::{Outcome, TestName, TestResult},
    recognize::regex,
    reports::{
        identity,
        text::{self, Reasons, Transcript},
    },
};

const TAG_BYTES: usize = "[ RUN      ] ".len();

/// The cases of one program.
#[derive(Default)]
pub struct Gtest {
    running: Option<TestName>,
    output: Transcript,
}

pub enum Event {
    Started,
    Finished,
    Result(TestName, TestResult),
    /// From the closing list, which repeats what may have been seen.
    Listed(TestName),
}

impl Dialect for Gtest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let format = if line.starts_with("Running tests under Python") {
            "absltest-log"
        } else {
            "gtest-log"
        };
        let in_file = |test: TestName, log: &Log| match log.running_file.as_str() {
            "" => test,
            file => identity::place(&test.file, file, "").test(&test.name),
        };
        if format == "absltest-log" {
            log.in_run(format);
        }
        let mut events = Vec::new();
        self.read(line, &mut log.reasons, &mut events);
        for event in events {
            match event {
                Event::Started => log.in_run(format),
                Event::Finished => log.run_finished(),
                Event::Result(test, result) if log.report.format == "absltest-log" => {
                    log.record(&in_file(test, log), result)
                }
                Event::Result(test, result) => log.record(&test, result),
                Event::Listed(test)
                    if log.report.results.get_mut(&test).is_none()
                        && !log.report.format.is_empty() =>
                {
                    log.record(&test, TestResult::bare(Outcome::Failed));
                }
                Event::Listed(_) => {}
            }
        }
        false
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        if let Some((test, result)) = self.abort(ending) {
            log.record(&test, result);
        }
    }
}

impl Gtest {
    pub fn read(&mut self, line: &str, reasons: &mut Reasons, events: &mut Vec<Event>) {
        let Some(at) = find_tag(line) else {
            if self.running.is_some() {
                self.output.push_line(line);
            }
            return;
        };
        let (tag, rest) = line[at..].split_at(TAG_BYTES);
        let outcome = match tag {
            "[       OK ] " => Outcome::Passed,
            "[  FAILED  ] " => Outcome::Failed,
            "[  SKIPPED ] " | "[ DISABLED ] " => Outcome::Skipped,
            _ => {
                // A test that is still running was the last of a program that died.
                events.extend(
                    self.abort(Ending::UNEXPLAINED)
                        .map(|(test, result)| Event::Result(test, result)),
                );
                self.running = (tag == "[ RUN      ] ").then(|| test_name(rest)).flatten();
                return events.push(if tag == "[==========] " && rest.contains(" ran") {
                    Event::Finished
                } else {
                    Event::Started
                });
            }
        };
        let Some(named) = test_name(rest) else { return };
        let is_timed = rest.ends_with(" ms)");
        // absltest gives a skip's reason after the name.
        let (test, reason) = match self.running.take() {
            Some(running)
                if named.file == running.file && named.name.starts_with(&running.name) =>
            {
                let reason = named.name[running.name.len()..].trim_start_matches(" - ").to_owned();
                (running, reason)
            }
            // `--gtest_brief` has no RUN lines.
            None if is_timed || tag == "[ DISABLED ] " => (named, String::new()),
            other => {
                self.running = other;
                return events.extend(
                    (outcome == Outcome::Failed && self.running.is_none())
                        .then_some(Event::Listed(named)),
                );
            }
        };
        self.output.push(&line[..at]);
        let result = match outcome {
            // absltest's error comes later, in unittest's form.
            Outcome::Failed if is_timed => text::failure(
                outcome,
                &first_note(&self.output, "Failure").unwrap_or_default(),
                &self.output,
            ),
            Outcome::Skipped if is_timed => {
                reasons.skipped(&first_note(&self.output, "Skipped").unwrap_or_default())
            }
            Outcome::Skipped => reasons.skipped(&reason),
            outcome => TestResult::bare(outcome),
        };
        self.output.clear();
        events.push(Event::Result(test, result));
    }

    pub fn abort(&mut self, ending: Ending<'_>) -> Option<(TestName, TestResult)> {
        let victim =
            self.running.take().and_then(|test| Some((test, ending.victim(&self.output)?)));
        self.output.clear();
        victim
    }
}

/// Output without a line end pushes a tag into the middle of a line.
fn find_tag(line: &str) -> Option<usize> {
    const TAGS: [&str; 6] = [
        "[ RUN      ] ",
        "[       OK ] ",
        "[  FAILED  ] ",
        "[  SKIPPED ] ",
        "[ DISABLED ] ",
        "[==========] ",
    ];
    memchr::memchr_iter(b'[', line.as_bytes())
        .find(|&at| line.get(at..at + TAG_BYTES).is_some_and(|tag| TAGS.contains(&tag)))
}

/// `Suite.Name`, without its parameter's value, which can hold addresses, and its duration.
fn test_name(text: &str) -> Option<TestName> {
    let text = text
        .strip_suffix(" ms)")
        .and_then(|timed| timed.rsplit_once(" ("))
        .map_or(text, |(name, _)| name);
    let (suite, name) = text.split(", where ").next()?.split_once('.')?;
    (!suite.contains(' ') && !name.is_empty()).then(|| TestName::new(suite, name))
}

/// The first `file:line: Failure` or `Skipped` with its text, as gtest's XML has it.
pub fn first_note(output: &str, kind: &str) -> Option<String> {
    let mut heads =
        regex!(r"(?m)^(.*?): (Failure|Skipped)$|^(.*\(\d+\)): error: ").captures_iter(output);
    let head = heads.find(|head| head.get(2).map_or("Failure", |word| word.as_str()) == kind)?;
    let end = heads.next().map_or(output.len(), |next| next.get_match().start());
    let place = head.get(1).or(head.get(3))?.as_str();
    Some(format!("{place}\n{}", output[head.get_match().end()..end].trim()))
}

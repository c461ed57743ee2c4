//! ctest's console output. With `-V`, the gtest cases inside a program take the program's place.

use std::collections::BTreeMap;

use super::{
    Dialect, Ending, Log,
    gtest::{Event, Gtest},
};
use crate::{
    model::{Outcome, TestName, TestResult},
    recognize::regex,
    reports::text::{self, Transcript},
};

const FORMAT: &str = "ctest-log";
/// More than run side by side anywhere.
const MAX_RUNNING: usize = 256;

#[derive(Default)]
pub struct Ctest {
    in_run: bool,
    /// By their numbers, which `-V` puts before each line of their output.
    running: BTreeMap<u32, Program>,
    /// `--output-on-failure` prints a failed program's output after its result.
    failed: Option<(Program, String)>,
    /// The programs whose result has been seen, which the closing list names again.
    reported: foldhash::HashSet<String>,
    in_failed_list: bool,
}

#[derive(Default)]
struct Program {
    name: String,
    output: Transcript,
    cases: Gtest,
    first_case: Option<TestName>,
    has_failed_case: bool,
}

impl Dialect for Ctest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some((number, output)) = numbered(line).filter(|_| self.in_run) {
            if let Some(program) = self.running.get_mut(&number) {
                program.print(output, log);
            }
            return true;
        }
        let text = line.trim_start();
        if let Some(parts) = text
            .starts_with("Start ")
            .then(|| regex!(r"^Start +(\d{1,9}): (.+)$").captures(text))
            .flatten()
        {
            self.begin(log);
            if self.running.len() < MAX_RUNNING {
                self.running.insert(
                    parts[1].parse().unwrap_or(0),
                    Program { name: parts[2].to_owned(), ..Program::default() },
                );
            }
        } else if let Some((number, name, verdict)) = result(text) {
            self.begin(log);
            self.end_program(number, name, verdict, log);
        } else if text.starts_with("Test project ") {
            self.process_ended(Ending::UNEXPLAINED, log);
            self.begin(log);
        } else if text.starts_with(|c: char| c.is_ascii_digit()) && text.contains("% tests passed")
        {
            self.running.clear();
            self.begin(log);
            self.in_run = false;
            log.run_finished();
        } else if text == "The following tests FAILED:" {
            self.in_failed_list = true;
        } else if self.in_failed_list {
            self.listed(text, log);
        } else if let Some((program, _)) = &mut self.failed {
            program.output.push_line(line);
        }
        self.in_run
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        self.record_failed(log);
        for mut program in std::mem::take(&mut self.running).into_values() {
            if !program.abort_case(ending, log)
                && let Some(result) = ending.victim(&program.output)
            {
                log.record(&program.test(), result);
            }
        }
        self.in_run = false;
    }
}

impl Ctest {
    fn begin(&mut self, log: &mut Log) {
        self.record_failed(log);
        self.in_run = true;
        log.in_run(FORMAT);
    }

    fn end_program(&mut self, number: u32, name: &str, verdict: &str, log: &mut Log) {
        let mut program = self.running.remove(&number).unwrap_or_default();
        name.clone_into(&mut program.name);
        self.reported.insert(name.to_owned());
        let verdict = verdict.replace("***", " ").replace("Exception:", "").trim().to_owned();
        match verdict.as_str() {
            "Passed" | "Skipped" if program.first_case.is_some() => {}
            "Passed" => log.record(&program.test(), TestResult::bare(Outcome::Passed)),
            "Skipped" | "Not Run (Disabled)" => {
                log.record(&program.test(), TestResult::bare(Outcome::Skipped))
            }
            _ => {
                let line = if verdict == "Timeout" { "+ Timeout +" } else { verdict.as_str() };
                if !program.abort_case(Ending { line, was_cancelled: false }, log)
                    && !program.has_failed_case
                {
                    self.failed = Some((program, verdict));
                }
            }
        }
    }

    fn record_failed(&mut self, log: &mut Log) {
        let Some((program, verdict)) = self.failed.take() else { return };
        let error = regex!(r"(?im)^.*\b(error|failure|failed)\b.*$")
            .find(&program.output)
            .map(|line| line.as_str());
        let message = match (text::crash_line(&program.output), verdict.as_str()) {
            _ if program.first_case.is_some() => {
                format!("{} ended as {verdict}, with no failed case", program.name)
            }
            (Some(line), _) => line.to_owned(),
            (None, "Failed") => super::gtest::first_note(&program.output, "Failure")
                .unwrap_or(error.unwrap_or("Failed").to_owned()),
            (None, _) => verdict.clone(),
        };
        log.record(&program.test(), text::failure(Outcome::Failed, &message, &program.output));
    }

    /// `3 - name (Failed)`, which is all that a log whose start is lost has of a failure.
    fn listed(&mut self, text: &str, log: &mut Log) {
        match regex!(r"^\d+ - (.+) \(([A-Za-z_ ]+)\)( +\S.*)?$").captures(text) {
            Some(parts) if !self.reported.contains(&parts[1]) => {
                log.in_run(FORMAT);
                log.run_finished();
                log.record(
                    &TestName::new("ctest", &parts[1]),
                    text::failure(Outcome::Failed, &parts[2], ""),
                );
            }
            Some(_) => {}
            None => self.in_failed_list = false,
        }
    }
}

impl Program {
    /// A program that has cases fails as the suite of its first one: unlike the program's own
    /// name, that is seen again in a run in which all is well.
    fn test(&self) -> TestName {
        self.first_case.as_ref().map_or_else(
            || TestName::new("ctest", &self.name),
            |case| TestName::new(&case.file, ""),
        )
    }

    fn print(&mut self, line: &str, log: &mut Log) {
        if ["Test command: ", "Working Directory: ", "Test timeout computed"]
            .iter()
            .any(|start| line.starts_with(start))
        {
            return;
        }
        self.output.push_line(line);
        let mut events = Vec::new();
        self.cases.read(line, &mut log.reasons, &mut events);
        for event in events {
            if let Event::Result(case, result) = event {
                self.record_case(case, result, log);
            }
        }
    }

    /// Returns whether a case was running, and has taken the blame.
    fn abort_case(&mut self, ending: Ending<'_>, log: &mut Log) -> bool {
        self.cases.abort(ending).is_some_and(|(case, result)| self.record_case(case, result, log))
    }

    /// Where each case is a ctest test of the same name, it keeps the id that ctest's XML gives it.
    fn record_case(&mut self, case: TestName, result: TestResult, log: &mut Log) -> bool {
        let rest = self
            .name
            .strip_prefix(&case.file)
            .and_then(|rest| rest.strip_prefix('.')?.strip_prefix(&case.name));
        let is_own_test = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        if !is_own_test {
            self.has_failed_case |= result.outcome == Outcome::Failed;
            log.record(&case, result);
            self.first_case.get_or_insert(case);
        }
        !is_own_test
    }
}

/// `12: output`
fn numbered(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.split_at(line.bytes().position(|byte| !byte.is_ascii_digit())?);
    let output = rest.strip_prefix(": ").or((rest == ":").then_some(""))?;
    Some((number.parse().ok()?, output))
}

/// `3/8 Test #3: name .....***Failed  0.01 sec`
fn result(text: &str) -> Option<(u32, &str, &str)> {
    let shape = regex!(r"^(?:\d+/\d+ )?Test +#(\d{1,9}): (.+?) \.+ *(.+?) *[\d.]+ sec$");
    let parts = text.ends_with(" sec").then(|| shape.captures(text))??;
    Some((parts[1].parse().ok()?, parts.get(2)?.as_str(), parts.get(3)?.as_str()))
}

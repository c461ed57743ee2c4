//! What PyTorch's `run_test.py` prints around its pytest runs: its verdicts after retrying a test
//! in new processes, and on whole files.

use super::{Dialect, Ending, Log};
use crate::{
    model::{Outcome, TestName, TestResult},
    recognize::regex,
    reports::{
        identity,
        text::{self, Transcript},
    },
};

const FORMAT: &str = "pytorch-log";

#[derive(Default)]
pub struct RunTest {
    verdicts: Vec<(TestName, Outcome)>,
    failed_files: Vec<(String, TestResult)>,
    /// What the current file's process printed outside any pytest run.
    output: Transcript,
}

impl Dialect for RunTest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some(test) = line.strip_prefix("FAILED CONSISTENTLY: ") {
            self.note(test, Outcome::Failed, log);
        } else if let Some(list) = line.strip_prefix("The following tests failed ") {
            let outcome =
                if list.starts_with("consistently") { Outcome::Failed } else { Outcome::Flaky };
            for quoted in regex!(r#"'([^']*)'|"([^"]*)""#).find_iter(list) {
                self.note(&quoted.as_str()[1..quoted.len() - 1], outcome, log);
            }
        } else if let Some(file) = started_file(line) {
            log.running_file = file;
            self.output.clear();
        } else if let Some(parts) = line
            .contains(" failed!")
            .then(|| regex!(r"^([\w/.-]+) \d+/\d+ failed!(.*)").captures(line))
            .flatten()
        {
            log.report.format = FORMAT.into();
            let result = text::crash(&self.output, &file_error(&self.output, &parts[2]));
            self.failed_files.push((source_file(&parts[1]), result));
        } else if line.ends_with(".log")
            && regex!(r"^[\w/.-]+ \d+/\d+ was successful").is_match(line)
        {
            log.report.format = FORMAT.into();
        } else if !log.running_file.is_empty() {
            self.output.push_line(line);
        }
        false
    }

    fn process_ended(&mut self, _: Ending<'_>, _: &mut Log) {}

    /// These verdicts stand whatever came after them, such as a pass with another backend.
    fn log_ended(&mut self, log: &mut Log) {
        for (test, outcome) in self.verdicts.drain(..) {
            match log.report.results.get_mut(&test) {
                Some(known) => known.outcome = known.outcome.max(outcome),
                None => log.record(&test, TestResult::bare(outcome)),
            }
        }
        for (file, result) in self.failed_files.drain(..) {
            let mut tests = log.report.results.files.get(&file).into_iter().flatten();
            if !tests.any(|(name, known)| known.outcome == Outcome::Failed && !name.is_empty()) {
                log.record(&TestName::new(file, ""), result);
            }
        }
    }
}

impl RunTest {
    /// Where no test was running, the entry is a file's name.
    fn note(&mut self, entry: &str, outcome: Outcome, log: &mut Log) {
        log.report.format = FORMAT.into();
        let test = if entry.contains("::") {
            identity::of_node_id(entry)
        } else {
            TestName::new(source_file(entry), "")
        };
        self.verdicts.push((test, outcome));
    }
}

fn started_file(line: &str) -> Option<String> {
    let rest =
        line.strip_prefix("Running ").or_else(|| line.strip_prefix("PRINTING LOG FILE of "))?;
    Some(source_file(&regex!(r"^([\w/.-]+) \d+/\d+ (\.\.\.|\()").captures(rest)?[1]))
}

fn source_file(name: &str) -> String {
    TestName::canonical_file(&format!("{}.py", name.trim_end_matches(".py")))
}

/// The exception that kept a file from running, else the signal that ended it.
fn file_error(output: &str, signal: &str) -> String {
    let exception = regex!(r"(?m)^[\w.]*(Error|Exception): .*").find_iter(output).last();
    match (exception, signal.trim()) {
        (Some(exception), _) => exception.as_str().to_owned(),
        (None, "") => "The file failed outside any test".to_owned(),
        (None, signal) => signal.to_owned(),
    }
}

//! Console logs: the tests in them, and what else a job's log tells.

mod bazel;
mod catch2;
mod ctest;
mod dialect;
mod end;
mod environment;
mod gtest;
mod lit;
mod migraphx;
mod origins;
mod pace;
mod pytest;
mod pytorch;
mod runners;
mod scanner;
mod scripts;
mod stages;
mod unittest;
mod wrappers;

use std::io::BufRead;

use self::{
    dialect::{Dialect, Ending, Log},
    scanner::Scanner,
};
pub use self::{
    end::EndSearch,
    environment::FactPattern,
    origins::Origins,
    scanner::{JobLog, LogQuestions, Stop},
    stages::{Console, ConsoleStage},
};
use super::{ReadError, lines::for_each_line};
use crate::{
    model::{Report, ScriptRunner},
    recognize::regex,
};

pub fn recognizes(head: &str) -> bool {
    let is_data = regex!(r#"\A(<[?!A-Za-z]|\{\s*"[^\n]*\z|\[\s*\{)"#).is_match(head);
    let control_bytes = head.bytes().filter(|byte| *byte < 7).count();
    !head.is_empty() && !is_data && control_bytes <= 8 + head.len() / 200
}

pub fn read(input: &mut dyn BufRead, runners: &[ScriptRunner]) -> Result<Report, ReadError> {
    let questions = LogQuestions { runners: runners.to_vec(), ..LogQuestions::default() };
    let report = scan(input, &questions)?.report;
    if report.format.is_empty() {
        let why = "it has no output of a known test runner; a [[runner]] in the settings can describe one";
        return Err(ReadError::NotAReport(why.into()));
    }
    Ok(report)
}

pub(super) fn scan(input: &mut dyn BufRead, questions: &LogQuestions) -> Result<JobLog, ReadError> {
    let mut scanner = Scanner::new(questions);
    for_each_line(input, |raw| scanner.line(raw))?;
    Ok(scanner.finish())
}

pub(super) fn scan_stages(
    input: &mut dyn BufRead,
    questions: &LogQuestions,
) -> Result<Console, ReadError> {
    let mut splitter = stages::Splitter::new(questions);
    for_each_line(input, |raw| splitter.line(raw))?;
    Ok(splitter.finish())
}

#[cfg(test)]
mod tests;

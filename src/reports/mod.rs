//! Bytes to results. Pure: a reader comes in, and the format is known by its content.

mod decode;
mod gtest_fixtures;
mod gtest_json;
mod identity;
pub mod jenkins;
pub mod jenkins_json;
mod junit;
mod lenient_json;
mod lines;
mod log;
pub mod parity_csv;
mod pytest_json;
mod pytest_reportlog;
mod shelf;
pub mod table;
mod text;
mod totals;

use std::io::{self, BufRead, BufReader, Read};

pub use self::{
    decode::to_utf8,
    log::{Console, ConsoleStage, EndSearch, FactPattern, JobLog, LogQuestions, Origins, Stop},
    shelf::Shelf,
};
use crate::{
    model::{Report, ScriptRunner},
    recognize::cut,
};

/// How much of a file a format is shown, to tell whether it is its own.
const HEAD_BYTES: usize = 16 * 1024;
/// The longest line, string or text. Each is held in memory whole.
const MAX_PIECE_BYTES: u64 = 64 << 20;

type ReadFormat = fn(&mut dyn BufRead, &dyn Shelf) -> Result<Report, ReadError>;

struct Format {
    recognizes: fn(head: &str) -> bool,
    read: ReadFormat,
    /// Spreadsheets save it in encodings that the file does not name.
    is_sheet: bool,
}

impl Format {
    /// A format that programs write.
    const fn new(recognizes: fn(&str) -> bool, read: ReadFormat) -> Self {
        Self { recognizes, read, is_sheet: false }
    }
}

/// Any other text may be a log.
const FORMATS: &[Format] = &[
    junit::FORMAT,
    pytest_reportlog::FORMAT,
    pytest_json::FORMAT,
    gtest_json::FORMAT,
    parity_csv::FORMAT,
    jenkins::FORMAT,
    jenkins_json::FORMAT,
];

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is no test report: {0}")]
    NotAReport(String),
    #[error("{0}")]
    Damaged(String),
    #[error("{0}")]
    OverLimit(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl ReadError {
    fn piece_too_long(piece: &str) -> Self {
        Self::OverLimit(format!(
            "it has {piece} longer than the limit of {} MiB",
            MAX_PIECE_BYTES >> 20
        ))
    }
}

#[cfg(test)]
pub fn read(input: impl Read) -> Result<Report, ReadError> {
    read_onto(input, Default::default(), &[])
}

pub fn read_onto(
    mut input: impl Read,
    shelf: &dyn Shelf,
    runners: &[ScriptRunner],
) -> Result<Report, ReadError> {
    let mut start = Vec::new();
    // UTF-16 takes two bytes for each one of the head.
    input.by_ref().take(2 * HEAD_BYTES as u64).read_to_end(&mut start)?;
    let encoding = decode::declared(&start);
    let (head, ..) = encoding.decode(&start);
    let head = cut(&head, HEAD_BYTES).trim_start();
    let whole = start.as_slice().chain(input);
    let report = match FORMATS.iter().find(|format| (format.recognizes)(head)) {
        Some(format) if format.is_sheet => (format.read)(&mut buffered(to_utf8(whole)?), shelf),
        Some(format) => {
            (format.read)(&mut buffered(decode::from_encoding(encoding, whole)?), shelf)
        }
        None if log::recognizes(head) => {
            let mut text = buffered(decode::from_encoding(encoding, whole)?);
            log::read(&mut text, runners).map(|report| shelf.put_all(report))
        }
        None => Err(refusal(head)),
    };
    report.map(finished)
}

pub fn read_job_log(input: impl Read, questions: &LogQuestions) -> Result<JobLog, ReadError> {
    let text = decode::from_encoding(encoding_rs::UTF_8, input)?;
    let log = log::scan(&mut buffered(text), questions)?;
    Ok(JobLog { report: finished(log.report), ..log })
}

/// The console of a Jenkins build.
pub fn read_console(input: impl Read, questions: &LogQuestions) -> Result<Console, ReadError> {
    let text = decode::from_encoding(encoding_rs::UTF_8, input)?;
    let mut console = log::scan_stages(&mut buffered(text), questions)?;
    for stage in &mut console.stages {
        stage.log.report = finished(std::mem::take(&mut stage.log.report));
    }
    Ok(console)
}

/// The test report of a Jenkins build.
pub fn read_stages(input: impl Read, shelf: &dyn Shelf) -> Result<jenkins_json::Stages, ReadError> {
    let stages = jenkins_json::read_stages(&mut buffered(input), shelf)?;
    Ok(stages.into_iter().map(|(path, report)| (path, finished(report))).collect())
}

/// What holds for every format.
fn finished(mut report: Report) -> Report {
    identity::fold_changing_names(&mut report.results);
    report.truncated |= report.mismatch.is_some();
    report
}

fn refusal(head: &str) -> ReadError {
    let found = match head.chars().next() {
        None => "the file is empty",
        Some('<') => "it is XML or HTML without a <testsuite>",
        Some('{' | '[') => "it is JSON, but not that of pytest, gtest or Jenkins",
        Some(_) => "it is not text",
    };
    ReadError::NotAReport(found.to_owned())
}

fn buffered<R: Read>(input: R) -> BufReader<R> {
    BufReader::with_capacity(64 * 1024, input)
}

#[cfg(test)]
mod tests;

//! Bytes to results. Pure: a reader comes in, and the format is known by its content.

mod decode;
mod junit;
mod junit_identity;
mod lenient_json;
mod pytest_json;
mod text;

use std::io::{self, BufRead, BufReader, Read};

pub use self::decode::to_utf8;
use crate::model::Report;

/// How much of a file a format is shown, to tell whether it is its own.
const HEAD_BYTES: u64 = 16 * 1024;

struct Format {
    recognizes: fn(head: &str) -> bool,
    read: fn(&mut dyn BufRead) -> Result<Report, ReadError>,
}

const FORMATS: &[Format] = &[junit::FORMAT, pytest_json::FORMAT];

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is no test report: {0}")]
    NotAReport(String),
    #[error("{0}")]
    Damaged(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn read(input: impl Read) -> Result<Report, ReadError> {
    let mut input = to_utf8(input)?;
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let text = String::from_utf8_lossy(&head);
    let text = text.trim_start();
    let Some(format) = FORMATS.iter().find(|format| (format.recognizes)(text)) else {
        let found = match text.chars().next() {
            None => "the file is empty",
            Some('<') => "it is XML or HTML without a <testsuite>",
            Some('{' | '[') => "it is JSON, but not pytest-json-report's",
            Some(_) => "it is neither JUnit XML nor pytest-json-report JSON",
        };
        return Err(ReadError::NotAReport(found.to_owned()));
    };
    (format.read)(&mut BufReader::with_capacity(64 * 1024, head.as_slice().chain(input)))
}

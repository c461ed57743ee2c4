//! Bytes to results. Pure: a reader comes in, and the format is known by its content.

mod decode;
mod gtest_json;
mod identity;
pub mod jenkins;
mod junit;
mod lenient_json;
mod log;
pub mod parity_csv;
mod pytest_json;
mod pytest_reportlog;
pub mod table;
mod text;

use std::io::{self, BufRead, BufReader, Read};

pub use self::{decode::to_utf8, log::read_job_log};
use crate::model::Report;

/// How much of a file a format is shown, to tell whether it is its own.
const HEAD_BYTES: u64 = 16 * 1024;
/// The longest line, string or text. Each is held in memory whole.
const MAX_PIECE_BYTES: u64 = 64 << 20;

struct Format {
    recognizes: fn(head: &str) -> bool,
    read: fn(&mut dyn BufRead) -> Result<Report, ReadError>,
}

/// Any other text may be a log, so that comes last.
const FORMATS: &[Format] = &[
    junit::FORMAT,
    pytest_reportlog::FORMAT,
    pytest_json::FORMAT,
    gtest_json::FORMAT,
    parity_csv::FORMAT,
    jenkins::FORMAT,
    log::FORMAT,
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
            Some('{' | '[') => "it is JSON, but neither pytest's nor gtest's",
            Some(_) => "it is not text",
        };
        return Err(ReadError::NotAReport(found.to_owned()));
    };
    (format.read)(&mut buffered(head.as_slice().chain(input)))
}

fn buffered<R: Read>(input: R) -> BufReader<R> {
    BufReader::with_capacity(64 * 1024, input)
}

/// Hands over each line, without its end.
fn for_each_line(input: &mut dyn BufRead, mut visit: impl FnMut(&[u8])) -> Result<(), ReadError> {
    let mut begun = Vec::new();
    loop {
        let chunk = input.fill_buf()?;
        let (length, mut start) = (chunk.len(), 0);
        if length == 0 {
            if !begun.is_empty() {
                visit(&begun);
            }
            return Ok(());
        }
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            if !begun.is_empty() {
                begun.extend(&chunk[start..end]);
                visit(&std::mem::take(&mut begun));
            } else if !(start == end && start > 0 && chunk[start - 1] == b'\r') {
                visit(&chunk[start..end]);
            }
            start = end + 1;
        }
        begun.extend(&chunk[start..]);
        if begun.len() as u64 > MAX_PIECE_BYTES {
            return Err(ReadError::piece_too_long("a line"));
        }
        input.consume(length);
    }
}

//! Source files to skips, and skips to the tests that they cover. Pure; nothing scanned is run.

mod comments;
mod matching;
mod pytest_ini;
mod pytest_options;
mod pytest_shell;

pub use matching::{Matcher, infer_prefix};

use crate::{model::SkipEntry, recognize::regex};

/// A kind of file that can hold skips.
struct Reader {
    accepts: fn(path: &str, source: &str) -> bool,
    read: fn(source: &str) -> Result<Vec<SkipEntry>, ParseError>,
}

const READERS: &[Reader] = &[pytest_ini::READER, pytest_shell::READER];

/// A file with none of these texts holds no skip, and need not be parsed.
pub const MARKERS: &[&str] = &["--deselect", "--ignore"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: i32,
    pub problem: String,
}

/// The skips in a file, or `None` for a kind of file that holds none.
pub fn scan(path: &str, source: &str) -> Option<Result<Vec<SkipEntry>, ParseError>> {
    let source = source.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
    let path = &path.to_lowercase();
    let reader = READERS.iter().find(|reader| (reader.accepts)(path, &source))?;
    Some((reader.read)(&source))
}

/// Whether a file's name says that it is for other hardware, such as `run_pytest_cuda.sh`.
pub fn is_for_other_hardware(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    regex!(r"(?i)(^|[^a-z])(cuda|nvidia|tpu|cpu|xpu|oneapi|mps|macos)([^a-z]|$)").is_match(name)
        && !regex!(r"(?i)rocm|amd|hip").is_match(path)
}

fn line_number(index: usize) -> i32 {
    i32::try_from(index + 1).unwrap_or(i32::MAX)
}

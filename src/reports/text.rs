//! Makes messages, traces and skip reasons fit to store.

use std::{borrow::Cow, sync::Arc};

use chrono::{DateTime, NaiveDateTime};
use foldhash::HashMap;

use crate::{
    model::{Outcome, TestResult, Time},
    recognize::{
        cut,
        errors::{self, crash_line, python},
        regex,
    },
};

const MAX_MESSAGE_BYTES: usize = 4 * 1024;
const MAX_TRACE_BYTES: usize = 32 * 1024;
const MAX_REASON_BYTES: usize = 500;

pub const UNEXPLAINED_END: &str = "The process ended while this test was running";

/// Without colour codes (pytest's XML spells their escape `#x1B`) and control characters.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| byte == b'#' || (byte < b' ' && byte != b'\n')) {
        return Cow::Borrowed(text);
    }
    regex!(r"(\x1B|#x1B)\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0B-\x1F]").replace_all(text, "")
}

pub fn failure(outcome: Outcome, message: &str, trace: &str) -> TestResult {
    let trace = printable(trace);
    let message = printable(message);
    let outer = match message.trim() {
        "" => python::error_in(&trace),
        message => message.into(),
    };
    let message = errors::innermost(&outer, &trace);
    // The wrapper's words are not lost.
    let trace = if trace.trim().is_empty() && message != outer { &outer } else { &trace };
    let message = cut(message.trim(), MAX_MESSAGE_BYTES);
    let trace = keep_ends(trace.trim_matches('\n').trim_end());
    TestResult {
        outcome,
        message: (!message.is_empty()).then(|| message.into()),
        trace: (!trace.is_empty()).then(|| trace.into()),
        took: None,
    }
}

/// The start and the end of a long trace, which is where the test and the error are.
fn keep_ends(trace: &str) -> Cow<'_, str> {
    if trace.len() <= MAX_TRACE_BYTES {
        return trace.into();
    }
    let end = &trace[trace.ceil_char_boundary(trace.len() - MAX_TRACE_BYTES / 2)..];
    format!("{}\n[…]\n{end}", cut(trace, MAX_TRACE_BYTES / 2)).into()
}

/// Output of any length, of which the start and the end are kept.
#[derive(Default)]
pub struct Transcript(String);

impl Transcript {
    pub fn push(&mut self, more: &str) {
        self.0.push_str(more);
        if self.0.len() > 8 * MAX_TRACE_BYTES {
            let start = self.0.floor_char_boundary(MAX_TRACE_BYTES);
            let end = self.0.ceil_char_boundary(self.0.len() - 3 * MAX_TRACE_BYTES);
            self.0.drain(start..end);
        }
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line);
        self.0.push('\n');
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl std::ops::Deref for Transcript {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The result of the test that was running when its process ended.
pub fn crash(output: &str, otherwise: &str) -> TestResult {
    failure(Outcome::Failed, crash_line(output).unwrap_or(otherwise), output)
}

/// Gives each skip reason one spelling, so that a file's results repeat from run to run.
#[derive(Default)]
pub struct Reasons {
    known: HashMap<Box<str>, Option<Arc<str>>>,
}

impl Reasons {
    pub fn skipped(&mut self, written: &str) -> TestResult {
        let message = match self.known.get(written) {
            Some(reason) => reason.clone(),
            None => self.known.entry(written.into()).or_insert(plain_reason(written)).clone(),
        };
        TestResult { message, ..TestResult::bare(Outcome::Skipped) }
    }
}

fn plain_reason(written: &str) -> Option<Arc<str>> {
    let written = printable(written);
    // pytest prints `(path, line, reason)` as a Python tuple, or as `path:line: reason`.
    let tuple = regex!(r#"(?s)^(?:\[gw\d+\].*?\n)?\s*\(['"].*?['"], \d+, ['"](.*)['"]\)\s*$"#);
    let reason = match tuple.captures(&written) {
        Some(parts) => parts[1].replace("\\'", "'").replace("\\n", "\n").into(),
        None => regex!(r"^\s*\S+:\d+(:\s|\n|$)").replace(&written, ""),
    };
    let reason = reason.trim();
    let reason = reason.strip_prefix("Skipped:").unwrap_or(reason).trim();
    // Python prints a set in an order that changes with every process.
    let sorted =
        regex!(r"\{('[^']*'(?:, '[^']*')+)\}").replace_all(reason, |set: &regex::Captures<'_>| {
            let mut items: Vec<&str> = set[1].split(", ").collect();
            items.sort_unstable();
            format!("{{{}}}", items.join(", "))
        });
    let stable = regex!(r" at 0x[0-9a-f]+").replace_all(&sorted, "");
    (!stable.is_empty()).then(|| cut(&stable, MAX_REASON_BYTES).into())
}

/// An ISO 8601 time; one without a zone is taken as UTC.
pub fn time(text: &str) -> Option<Time> {
    let zoned = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    let naive = || text.replace(' ', "T").parse::<NaiveDateTime>().map(|time| time.and_utc());
    zoned.or_else(|_| naive()).ok().filter(is_plausible)
}

/// Runners with no clock write year 1 or 1970.
pub fn is_plausible(time: &Time) -> bool {
    (2000..2200).contains(&chrono::Datelike::year(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_loses_its_place_and_its_set_order() {
        let reason = |text| plain_reason(text).unwrap();
        let expected = "needs tags {'gpu', 'rocm'}.";
        assert_eq!(
            &*reason(r#"('/a/b.py', 27, "Skipped: needs tags {'rocm', 'gpu'}.")"#),
            expected
        );
        assert_eq!(&*reason("/c/d.py:9: needs tags {'gpu', 'rocm'}."), expected);
    }

    #[test]
    fn a_missing_message_comes_from_the_trace() {
        let message = |trace| failure(Outcome::Failed, "", trace).message.unwrap();
        assert_eq!(
            &*message("a.py:1: in f\n    g()\nE   KeyError: 'k'\n\na.py:1: KeyError"),
            "KeyError: 'k'"
        );
        assert_eq!(
            &*message("Traceback:\n  File \"a\", line 1, in f\n    g()\nOSError: x\n"),
            "OSError: x"
        );
        assert_eq!(&*message("\x1b[31mred\x1b[0m\0"), "red");
    }
}

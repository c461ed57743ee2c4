//! The single lines of pytest's console output.

use crate::{
    model::{Counts, Outcome, Took},
    recognize::{errors, regex},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Final(Outcome),
    /// A failed try, with another to come.
    Rerun,
    SubtestFailed,
    /// A subtest that changes nothing for its test.
    SubtestOther,
}

/// A word that may be a test's verdict, or may be something that the test printed.
pub struct Heard<'a> {
    pub verdict: Verdict,
    pub reason: &'a str,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Other output stands on its line.
    Doubtful,
    /// It stands where pytest would put it.
    Likely,
    /// The progress, such as `[ 40%]`, stands after it.
    Sure,
}

/// The verdict that a text starts with, and what follows it and its duration.
pub fn verdict(text: &str) -> Option<(Verdict, &str)> {
    let word =
        &text[..text.bytes().position(|byte| !byte.is_ascii_uppercase()).unwrap_or(text.len())];
    let mut rest = &text[word.len()..];
    let verdict = match word {
        "PASSED" | "XPASS" => Verdict::Final(Outcome::Passed),
        "FAILED" | "ERROR" => Verdict::Final(Outcome::Failed),
        "SKIPPED" => Verdict::Final(Outcome::Skipped),
        "XFAIL" => Verdict::Final(Outcome::Xfailed),
        "RERUN" | "RETRY" => Verdict::Rerun,
        "" if text.starts_with("('RERUN'") => {
            rest = text.split_once(')')?.1;
            Verdict::Rerun
        }
        _ if word.starts_with("SUB") || text.starts_with(['(', '[']) => {
            // The subtest's parameters stand after the word, or in older versions before it.
            let subtest = regex!(
                r"^(?:[(\[].*[)\]] )?SUB(FAIL|PASS|SKIP|XFAIL|XPASS)[A-Z]*(?:\[.*?\])? ?(?:\(.*?\))?( \S+\.py::.*| .*|$)"
            );
            let parts = subtest.captures(text)?;
            rest = parts.get(2)?.as_str();
            if &parts[1] == "FAIL" { Verdict::SubtestFailed } else { Verdict::SubtestOther }
        }
        _ => return None,
    };
    if !rest.is_empty() && !rest.starts_with(' ') {
        return None;
    }
    let timed = rest
        .strip_prefix(" [")
        .and_then(|inside| inside.split_once("s]"))
        .filter(|(seconds, _)| seconds.parse::<f64>().is_ok());
    Some((verdict, timed.map_or(rest, |(_, after)| after).trim_start()))
}

/// PyTorch's `[0.0128s]`, in a text that has a verdict.
pub fn time_after_verdict(text: &str) -> Option<Took> {
    let end = memchr::memchr_iter(b']', text.as_bytes()).find(|&at| text[..at].ends_with('s'))?;
    let (before, seconds) = text[..end].rsplit_once(" [")?;
    before.ends_with(|c: char| c.is_ascii_uppercase()).then(|| Took::parse(seconds))?
}

/// A row of `--durations`, such as `12.50s call     a.py::t`.
pub fn stage_time(line: &str) -> Option<(&str, Took)> {
    let row = regex!(r"^([\d.]+)s (?:setup|call|teardown) +(\S+\.py::.+)$");
    let parts = line.starts_with(|c: char| c.is_ascii_digit()).then(|| row.captures(line))??;
    Some((parts.get(2)?.as_str(), Took::parse(&parts[1])?))
}

/// The text without the `[ 42%]` or `[ 3/10]` that it ends in, if it does.
pub fn without_progress(text: &str) -> Option<&str> {
    let (before, progress) = text.strip_suffix(']')?.rsplit_once('[')?;
    let is_progress = progress.contains(['%', '/'])
        && progress.bytes().all(|byte| byte.is_ascii_digit() || b" %/".contains(&byte));
    is_progress.then(|| before.trim_end())
}

/// The skip's reason in what follows a verdict, or `None` if that is some other text.
pub fn after_verdict(rest: &str) -> Option<&str> {
    match without_progress(rest).unwrap_or(rest) {
        "" => Some(""),
        reason => reason.strip_prefix('(')?.strip_suffix(')'),
    }
}

/// A node id at the start of a text, and what follows it.
pub fn node_id(text: &str) -> Option<(&str, &str)> {
    let first_word = &text[..memchr::memchr(b' ', text.as_bytes()).unwrap_or(text.len())];
    // Setting up a search for "::" takes longer than going through a word.
    let colon = first_word.as_bytes().windows(2).position(|pair| pair == b"::")?;
    (first_word[..colon].ends_with(".py") && !first_word[..colon].contains(['\'', '"', '=']))
        .then(|| split_name(text))
}

/// A name ends at the first space outside its parameters, which may hold anything.
pub fn split_name(text: &str) -> (&str, &str) {
    let mut depth = 0;
    for at in memchr::memchr3_iter(b' ', b'[', b']', text.as_bytes()) {
        match text.as_bytes()[at] {
            b'[' => depth += 1,
            b']' => depth -= 1,
            _ if depth == 0 => return (&text[..at], &text[at + 1..]),
            _ => {}
        }
    }
    // The parameters' own brackets do not pair up.
    let unpaired =
        || regex!(r"\] (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|RETRY|- )").find(text);
    match (depth != 0).then(unpaired).flatten() {
        Some(end) => (&text[..=end.start()], &text[end.start() + 2..]),
        None => (text, ""),
    }
}

/// The title in a rule such as `==== FAILURES ====`.
pub fn rule_title(line: &str, mark: char) -> Option<&str> {
    let inside = line.strip_prefix(mark)?.strip_suffix(mark)?.trim_matches(mark);
    let title = inside.strip_prefix(' ')?.strip_suffix(' ')?;
    // `_ _ _ _` parts the frames of one trace.
    title.contains(|c| c != mark && c != ' ').then_some(title)
}

/// The counts of a run's last line.
#[derive(Clone, Copy)]
pub struct Closing {
    pub counts: Counts,
    pub errors: i32,
    pub has_subtests: bool,
}

/// `2 failed, 5 passed in 0.07s`. Plugins add words of their own.
pub fn closing(text: &str) -> Option<Closing> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == 'n') {
        return None;
    }
    let shape =
        regex!(r"^(no tests ran|(?:\d+ [a-z][a-z -]*?(?:, )?)+) in [\d.]+ ?s(econds)?( \(.*\))?$");
    let known = regex!(
        r"^no |\d (passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|reruns?)(,|$)"
    );
    let list = shape
        .captures(text)?
        .get(1)
        .map(|list| list.as_str())
        .filter(|list| known.is_match(list))?;
    let count = |word: &str| {
        list.split(", ").find_map(|part| part.strip_suffix(word)?.parse::<i32>().ok()).unwrap_or(0)
    };
    let counts = Counts {
        passed: count(" passed").saturating_add(count(" xpassed")),
        failed: count(" failed"),
        flaky: 0,
        skipped: count(" skipped"),
        xfailed: count(" xfailed"),
    };
    let errors = count(" error").max(count(" errors"));
    Some(Closing { counts, errors, has_subtests: list.contains("subtest") })
}

/// Why pytest stopped before its last test. A module that cannot be imported stops it too, but that
/// shows as a failure.
pub fn stop(line: &str) -> Option<&str> {
    if line.starts_with("INTERNALERROR>") {
        return Some("it had an internal error");
    }
    let why = regex!(r"KeyboardInterrupt|\bExit: |Interrupted: |stopping after |session-timeout");
    rule_title(line, '!')
        .filter(|title| why.is_match(title) && !title.contains("during collection"))
}

/// The file, if any, the marks and the rest of a line such as `tests/a.py ..F.s   [ 40%]`.
pub fn marks(line: &str) -> Option<(&str, &str, &str)> {
    let (file, text) =
        line.split_once(' ').filter(|(first, _)| first.ends_with(".py")).unwrap_or(("", line));
    let is_mark = |byte: u8| b".FEsxXRu,-".contains(&byte);
    let mut length = text.bytes().position(|byte| !is_mark(byte)).unwrap_or(text.len());
    if text[..length].ends_with('F') && text[length..].starts_with("atal") {
        length -= 1;
    }
    let (marks, rest) = text.split_at(length);
    let is_whole = without_progress(rest) == Some("");
    let is_cut_by_crash = || errors::crash_line(rest).is_some_and(|crash| rest.starts_with(crash));
    (!file.is_empty() || (length > 0 && (is_whole || is_cut_by_crash()))).then_some((
        file,
        marks,
        if is_whole { "" } else { rest },
    ))
}

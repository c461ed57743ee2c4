//! Tools for text that every layer needs.

use std::borrow::Cow;

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("the pattern is a valid constant")
        });
        &*REGEX
    }};
}
pub(crate) use regex;

/// The longest start of `text` that fits in `limit` bytes.
pub fn cut(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

pub fn short_sha(sha: &str) -> &str {
    cut(sha, 7)
}

/// The text, or its start and an ellipsis if it has more than `limit` bytes.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text.into() } else { format!("{}…", cut(text, limit)).into() }
}

/// The start of a message, on one line.
pub fn one_line(text: &str) -> String {
    const MAX_BYTES: usize = 220;
    let start = cut(text, MAX_BYTES);
    let words = start.split(|c: char| c.is_whitespace() || c.is_control());
    let line = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    if start.len() < text.len() { line + "…" } else { line }
}

/// As [`one_line`], for an error. The folders of a source file at its start would fill the line.
pub fn error_line(message: &str) -> String {
    one_line(&regex!(r"^\S*[/\\]([\w.-]+[:(]\d)").replace(message, "$1"))
}

/// Such as `a, b and c`, or `a, b and 7 more` where there are more than `limit`.
pub fn few(names: &[impl AsRef<str>], limit: usize) -> String {
    let mut parts = Vec::from_iter(names.iter().take(limit).map(|name| name.as_ref().to_owned()));
    if names.len() > limit {
        parts.push(format!("{} more", names.len() - limit));
    }
    match parts.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Empty for a path of one part.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A called workflow's job has its callers' names in front of its own.
pub fn own_job_name(name: &str) -> &str {
    name.rsplit(" / ").next().unwrap_or(name)
}

/// Stored ids are made with it, so it must never change.
pub fn hash64(text: &str) -> i64 {
    let mut bytes = [0; 8];
    bytes.copy_from_slice(&blake3::hash(text.as_bytes()).as_bytes()[..8]);
    i64::from_be_bytes(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_loses_only_the_folders_of_the_source_that_it_starts_with() {
        assert_eq!(error_line("/src/lib/check.hpp:212\nFailed"), "check.hpp:212 Failed");
        assert_eq!(error_line(r"C:\src\check.cpp(7): error"), "check.cpp(7): error");
        assert_eq!(error_line("/opt/bin/tool: not found"), "/opt/bin/tool: not found");
    }
}

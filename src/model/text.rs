//! Tools for text that every layer needs.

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

/// The start of a message, on one line.
pub fn one_line(text: &str) -> String {
    const MAX_BYTES: usize = 220;
    let start = cut(text, MAX_BYTES);
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    if start.len() < text.len() { line + "…" } else { line }
}

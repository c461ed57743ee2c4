//! A line as people copy it from a log or a page, without what only frames it.

use super::regex;

/// Less the time that CI puts before each line, and the number that ctest does.
pub fn line(text: &str) -> &str {
    let frame = regex!(r"^\s*(\d{4}-\d\d-\d\dT[\d:.]+Z\s+)?(\d+: +)?");
    text[frame.find(text).map_or(0, |frame| frame.end())..].trim()
}

/// A part of an error, with single spaces, as pages show it and as a search field takes it.
pub fn message(text: &str) -> String {
    let text = line(text).trim_start_matches("##[error]");
    // pytest marks each line of an error, and a field joins the lines.
    let unmarked = regex!(r"^E\s+|\sE\s{3,}").replace_all(text, " ");
    Vec::from_iter(unmarked.trim_end_matches('…').split_whitespace()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_error_is_left() {
        for (text, expected) in [
            ("E       KeyError: 'no solver'", "KeyError: 'no solver'"),
            (
                "2026-01-05T10:00:00.1234567Z E   assert 1 == 2 E     where 1 = f()",
                "assert 1 == 2 where 1 = f()",
            ),
            ("12: Expected equality of\n  these val…", "Expected equality of these val"),
            ("Error E 5", "Error E 5"),
        ] {
            assert_eq!(message(text), expected);
        }
    }
}

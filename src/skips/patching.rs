//! Changes of lines as patches that fit the file as it is stored, whatever its line ends.

use crate::{model::LineEdit, recognize::regex};

const CONTEXT: usize = 3;
const MAX_HUNK_BYTES: usize = 20_000;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// For `git apply`.
pub fn patch(path: &str, hunks: &str) -> String {
    format!("--- a/{path}\n+++ b/{path}\n{hunks}")
}

/// The patch that makes the one text of a file into the other.
pub fn between(path: &str, before: &str, after: &str) -> String {
    patch(path, &hunks(before, after, 0))
}

/// For one edit. Only the lines around it are compared, since a list can have thousands of entries.
pub fn hunk(lines: &[&str], edit: &LineEdit) -> Option<String> {
    let first = edit.rows.start.saturating_sub(CONTEXT);
    let around = lines.get(first..lines.len().min(edit.rows.end + CONTEXT))?.concat();
    let rows = edit.rows.start - first..edit.rows.end - first;
    let after = edited(&around, &LineEdit { rows, lines: edit.lines.clone() })?;
    Some(hunks(&around, &after, first)).filter(|hunk| hunk.len() <= MAX_HUNK_BYTES)
}

/// `rows_before` is how many lines of the file stand above both texts.
fn hunks(before: &str, after: &str, rows_before: usize) -> String {
    // git reads a line of context that has lost its leading space only if it has a bare line feed.
    let formatter = diffy::PatchFormatter::new().suppress_blank_empty(false);
    let diff = formatter.fmt_patch(&diffy::create_patch(before, after)).to_string();
    let hunks = &diff[diff.find("\n@@").map_or(diff.len(), |at| at + 1)..];
    let moved = |start: &str| start.parse().unwrap_or(0) + rows_before;
    let header = regex!(r"(?m)^@@ -(\d+)(,\d+|) \+(\d+)(,\d+|) @@");
    let hunks = header.replace_all(hunks, |parts: &regex::Captures<'_>| {
        let (_, [old, old_length, new, new_length]) = parts.extract();
        format!("@@ -{}{old_length} +{}{new_length} @@", moved(old), moved(new))
    });
    hunks.into_owned()
}

/// The new lines end as the others do. `None` if the text lacks the rows.
pub fn edited(text: &str, edit: &LineEdit) -> Option<String> {
    let (mark, text) = match text.strip_prefix(BYTE_ORDER_MARK) {
        Some(rest) => (BYTE_ORDER_MARK, rest),
        None => ("", text),
    };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let nearest = lines.get(..edit.rows.end.max(1).min(lines.len()))?;
    let nearest = nearest.iter().rfind(|line| line.ends_with('\n'));
    let ending = if nearest.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };

    let mut result = format!("{mark}{}", lines.get(..edit.rows.start)?.concat());
    if edit.rows.start > 0 && !result.ends_with('\n') {
        result += ending;
    }
    for line in &edit.lines {
        result += line;
        result += ending;
    }
    Some(result + &lines.get(edit.rows.end..)?.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(text: &str, rows: std::ops::Range<usize>, lines: &[&str]) -> String {
        let lines = lines.iter().map(|&line| line.to_owned()).collect();
        edited(text, &LineEdit { rows, lines }).unwrap()
    }

    #[test]
    fn an_edit_keeps_line_ends_and_the_byte_order_mark() {
        assert_eq!(with("a\r\nb\r\n", 1..1, &["x"]), "a\r\nx\r\nb\r\n");
        assert_eq!(with("a\nb", 2..2, &["x"]), "a\nb\nx\n");
        assert_eq!(with("a\nb", 1..2, &[]), "a\n");
        assert_eq!(with("\u{feff}a\nb\n", 0..1, &[]), "\u{feff}b\n");
    }

    #[test]
    fn a_hunk_counts_from_the_top_of_the_file() {
        let lines = ["1\n", "2\n", "3\n", "4\n", "5\n", "6"];
        let hunk = hunk(&lines, &LineEdit { rows: 5..6, lines: Vec::new() }).unwrap();
        assert_eq!(hunk, "@@ -3,4 +3,3 @@\n 3\n 4\n 5\n-6\n\\ No newline at end of file\n");
    }
}

//! The patch that takes a skip out of its file.

use std::ops::Range;

use regex::Regex;

use super::file::{File, Found, Removal};
use crate::recognize::regex;

const CONTEXT: usize = 3;
const MAX_HUNK_BYTES: usize = 20_000;

/// Rows that go, and the line that takes their place, if any does.
struct Edit {
    rows: Range<usize>,
    replacement: Option<String>,
}

pub fn hunk(file: &File<'_>, found: &Found) -> Option<String> {
    let mut edit = match &found.removal {
        Removal::ByHand => return None,
        Removal::Rows(rows) => Edit { rows: rows.clone(), replacement: None },
        Removal::Word => {
            let row = found.row();
            let rest = without(file.lines().get(row)?, &found.entry.pattern)?;
            let is_empty = regex!(r"^\s*(-\s*)?(\\|#.*)?$").is_match(&rest);
            Edit { rows: row..row + 1, replacement: (!is_empty).then_some(rest) }
        }
    };
    let last = file.lines().get(edit.rows.end - 1)?;
    if edit.replacement.is_none() && edit.rows.start > 0 {
        edit.mend_above(file, last);
    }
    edit.as_hunk(file).filter(|hunk| hunk.len() <= MAX_HUNK_BYTES)
}

impl Edit {
    /// Takes in what is left dangling above rows that go whole, the last of which is `last`.
    fn mend_above(&mut self, file: &File<'_>, last: &str) {
        let lines = file.lines();
        let above = lines[self.rows.start - 1].trim_end();
        let below = lines.get(self.rows.end).map_or("", |line| line.trim());
        let is_json = file.text.trim_start().starts_with(['{', '#'])
            && file.text.contains("\":")
            && !file.has_ending(&["py"]);
        // The line above may become the last of its list in JSON, or of its command.
        let mended = if is_json && below.starts_with([']', '}']) {
            above.strip_suffix(',')
        } else {
            above.strip_suffix('\\').filter(|_| !last.trim_end().ends_with('\\'))
        };
        if let Some(mended) = mended {
            self.rows.start -= 1;
            self.replacement = Some(mended.trim_end().to_owned());
        } else if below.is_empty() || below.starts_with(['#', ']', '}', ')']) {
            // Its comment was for it alone.
            while self.rows.start > 0 && regex!(r"^\s*#( |$)").is_match(lines[self.rows.start - 1])
            {
                self.rows.start -= 1;
            }
        }
    }

    fn as_hunk(&self, file: &File<'_>) -> Option<String> {
        let Self { rows, replacement } = self;
        let lines = file.lines();
        let shown = rows.start.saturating_sub(CONTEXT)..lines.len().min(rows.end + CONTEXT);
        let is_cut_short = !file.text.ends_with('\n') && shown.end == lines.len();
        if is_cut_short && rows.end == lines.len() {
            return None;
        }
        let marked = |sign: char, rows: Range<usize>| {
            lines[rows].iter().map(|line| format!("{sign}{line}\n")).collect::<String>()
        };
        let first_line = shown.start + 1;
        let old_length = shown.len();
        let new_length = old_length - rows.len() + replacement.iter().count();
        let parts = [
            format!("@@ -{first_line},{old_length} +{first_line},{new_length} @@\n"),
            marked(' ', shown.start..rows.start),
            marked('-', rows.clone()),
            replacement.iter().map(|line| format!("+{line}\n")).collect(),
            marked(' ', rows.end..shown.end),
            if is_cut_short { "\\ No newline at end of file\n".to_owned() } else { String::new() },
        ];
        Some(parts.concat())
    }
}

/// The line without the pattern. What goes with it is told by what stands on either side.
fn without(line: &str, pattern: &str) -> Option<String> {
    const OPTION: &str =
        r"(?:--deselect|--ignore-glob|--ignore|-E|-LE|--exclude-regex|--label-exclude)";
    static SIDES: std::sync::LazyLock<Vec<(Regex, Regex)>> = std::sync::LazyLock::new(|| {
        let sides = [
            (format!(r#" ?["']{OPTION}(?:[= ]|["'],? *["'])$"#), r#"^["'],?"#),
            (format!(r#" ?{OPTION}[= ]["']$"#), r#"^["']"#),
            (format!(r" ?{OPTION}[= ]$"), r#"^(?:$|(?<kept>[\s"']))"#),
            (r"\bnot $".to_owned(), r"^ and "),
            (r" and not $".to_owned(), r#"^(?:$|(?<kept>[\s"']))"#),
            (r#" ?-k ["']not $"#.to_owned(), r#"^["']"#),
            (r"(?<kept>[( ])$".to_owned(), r"^ or "),
            (r" or $".to_owned(), r"^(?<kept>[ )])"),
            (r#"(?<kept>[-:|("'= ])$"#.to_owned(), r"^[:|]"),
            (r"[:|]$".to_owned(), r#"^(?:$|(?<kept>[\s"')]))"#),
            (
                r#"(?<kept>^\s*|[\[{(]|, |- )["']-?$"#.to_owned(),
                r#"^["'](?:, ?|(?<kept>\s*(?:$|[#\]})\\])))"#,
            ),
            (r"(?<kept>^\s*|\s)- ?$".to_owned(), r"^(?:$|\s)"),
        ];
        sides
            .iter()
            .filter_map(|(left, right)| Regex::new(left).ok().zip(Regex::new(right).ok()))
            .collect()
    });
    line.match_indices(pattern).find_map(|(at, _)| {
        let left = &line[..at];
        let right = &line[at + pattern.len()..];
        let (before, after) =
            SIDES.iter().find(|(before, after)| before.is_match(left) && after.is_match(right))?;
        let rest = before.replace(left, "$kept") + after.replace(right, "$kept");
        Some(rest.trim_end().to_owned())
    })
}

/// For `git apply`.
pub fn patch(path: &str, hunk: &str) -> String {
    format!("--- a/{path}\n+++ b/{path}\n{hunk}")
}

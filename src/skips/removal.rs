//! The lines that change when a skip is taken out of its file.

use regex::Regex;

use super::file::{File, Found, Removal};
use crate::{model::LineEdit, recognize::regex};

pub fn edit(file: &File<'_>, found: &Found) -> Option<LineEdit> {
    let mut edit = match &found.removal {
        Removal::ByHand => return None,
        Removal::Rows(rows) => LineEdit { rows: rows.clone(), lines: Vec::new() },
        Removal::Word => of_word(file, found.row(), &found.entry.pattern)?,
        Removal::Text(text) => of_word(file, found.row(), text)?,
    };
    let last = file.lines().get(edit.rows.end - 1)?;
    if edit.lines.is_empty() && edit.rows.start > 0 {
        mend_above(&mut edit, file, last);
    }
    Some(edit)
}

fn of_word(file: &File<'_>, row: usize, word: &str) -> Option<LineEdit> {
    let line = file.lines().get(row)?;
    // A string of Python or JSON doubles a backslash.
    let rest = without(line, word).or_else(|| without(line, &word.replace('\\', "\\\\")))?;
    let lines = if is_empty(&rest) { Vec::new() } else { vec![rest] };
    Some(LineEdit { rows: row..row + 1, lines })
}

/// Whether the line holds nothing but the entry with this pattern.
pub fn stands_alone(line: &str, pattern: &str) -> bool {
    without(line, pattern).is_some_and(|rest| is_empty(&rest))
}

fn is_empty(rest: &str) -> bool {
    regex!(r"^\s*(-\s*)?(\\|#.*|//.*)?$").is_match(rest)
}

/// Takes in what is left dangling above rows that go whole, the last of which is `last`.
fn mend_above(edit: &mut LineEdit, file: &File<'_>, last: &str) {
    let lines = file.lines();
    let below = lines.get(edit.rows.end).map_or("", |line| line.trim());
    let is_continued = last.trim_end().ends_with('\\');
    let ends_sequence = file.has_ending(&["yaml", "yml"])
        && is_last_item(&lines[edit.rows.start..], edit.rows.len());
    let ends_run = ends_sequence
        || below.is_empty()
        || below.starts_with(['#', '`', ']', '}', ')'])
        || below.starts_with("//");
    // A comment that stands above the whole run was for this entry alone.
    let is_comment = |line: &str| regex!(r#"^\s*(`?#|//|"===)( |$)"#).is_match(line);
    let is_in_command = lines[edit.rows.start - 1].trim_end().ends_with('\\');
    while (ends_run || (is_in_command && !is_continued))
        && edit.rows.start > 0
        && is_comment(lines[edit.rows.start - 1])
    {
        edit.rows.start -= 1;
    }
    let Some(above) = edit.rows.start.checked_sub(1).map(|row| lines[row].trim_end()) else {
        return;
    };
    let is_json = file.text.trim_start().starts_with(['{', '#'])
        && file.text.contains("\":")
        && !file.has_ending(&["py"]);
    // The line above may become the last of its list in JSON, or of its command.
    let mended = if is_json && below.starts_with([']', '}']) {
        above.strip_suffix(',').map(str::to_owned)
    } else if ends_sequence {
        // In YAML, a key with nothing below it is null, and no empty list.
        regex!(r":( &\w+)?$").is_match(above).then(|| format!("{above} []"))
    } else {
        above.strip_suffix('\\').filter(|_| !is_continued).map(str::to_owned)
    };
    if let Some(mended) = mended {
        edit.rows.start -= 1;
        edit.lines = vec![mended.trim_end().to_owned()];
    }
}

/// Whether the first `rows` of these lines are an item of YAML that no other follows.
fn is_last_item(lines: &[&str], rows: usize) -> bool {
    let is_item = |line: &str| line.trim_start().starts_with("- ");
    let next = lines[rows..].iter().find(|line| !regex!(r"^\s*(#|$)").is_match(line));
    is_item(lines[0]) && !next.is_some_and(|line| is_item(line))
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
                r#"^["'](?:, ?|(?<kept>\s*(?:$|[#\]})\\/])))"#,
            ),
            (r"(?<kept>^\s*|\s)- ?$".to_owned(), r"^(?:$|\s)"),
            (r"^\s+$".to_owned(), r"^$"),
            (r", $".to_owned(), r"^(?<kept>[,)])"),
            // The last pattern that a filter of gtest leaves out. A bare `-` runs all tests.
            (r#"(?::-|(?<kept>[="']-))$"#.to_owned(), r#"^(?:$|(?<kept>[\s"']))"#),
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

//! The patch that takes a skip out of its file.

use std::ops::Range;

use regex::Regex;

use super::file::{File, Found};
use crate::recognize::regex;

const CONTEXT: usize = 3;
const MAX_HUNK_BYTES: usize = 20_000;

pub enum Removal {
    /// The pattern, with its option, quotes or separator.
    Word,
    Rows(Range<usize>),
    /// Taking it out safely needs a person.
    ByHand,
}

pub fn hunk(file: &File<'_>, found: &Found) -> Option<String> {
    let (lines, row) = (file.lines(), found.row());
    let (mut rows, mut new) = match &found.removal {
        Removal::ByHand => return None,
        Removal::Rows(rows) => (rows.clone(), Vec::new()),
        Removal::Word => {
            let rest = without(lines.get(row)?, &found.entry.pattern)?;
            let is_empty = regex!(r"^\s*(-\s*)?(\\|#.*)?$").is_match(&rest);
            (row..row + 1, Vec::from_iter((!is_empty).then_some(rest)))
        }
    };
    let (last, above) = (
        lines.get(rows.end - 1)?.trim_end(),
        rows.start.checked_sub(1).map(|row| lines[row].trim_end()),
    );
    let below = lines.get(rows.end).map_or("", |line| line.trim());
    if let Some(above) = above.filter(|_| new.is_empty()) {
        // The line above may now be the last of its command, or of its list in JSON.
        let ends_list = file.text.trim_start().starts_with(['{', '#'])
            && file.text.contains("\":")
            && !file.has_ending(&["py"])
            && below.starts_with([']', '}']);
        let dangling = if ends_list {
            above.strip_suffix(',')
        } else {
            above.strip_suffix('\\').filter(|_| !last.ends_with('\\'))
        };
        if let Some(mended) = dangling {
            rows.start -= 1;
            new.push(mended.trim_end().to_owned());
        } else if below.is_empty() || below.starts_with(['#', ']', '}', ')']) {
            // Its comment was for it alone.
            while rows.start > 0 && regex!(r"^\s*#( |$)").is_match(lines[rows.start - 1]) {
                rows.start -= 1;
            }
        }
    }
    let shown = rows.start.saturating_sub(CONTEXT)..lines.len().min(rows.end + CONTEXT);
    let is_cut_short = !file.text.ends_with('\n') && shown.end == lines.len();
    if is_cut_short && rows.end == lines.len() {
        return None;
    }
    let marked = |sign: char, rows: Range<usize>| {
        lines[rows].iter().map(|line| format!("{sign}{line}\n")).collect::<String>()
    };
    let hunk = [
        format!(
            "@@ -{0},{1} +{0},{2} @@\n",
            shown.start + 1,
            shown.len(),
            shown.len() - rows.len() + new.len()
        ),
        marked(' ', shown.start..rows.start),
        marked('-', rows.clone()),
        new.iter().map(|line| format!("+{line}\n")).collect(),
        marked(' ', rows.end..shown.end),
        if is_cut_short { "\\ No newline at end of file\n".to_owned() } else { String::new() },
    ];
    Some(hunk.concat()).filter(|hunk| hunk.len() <= MAX_HUNK_BYTES)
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
        let (left, right) = (&line[..at], &line[at + pattern.len()..]);
        let (before, after) =
            SIDES.iter().find(|(before, after)| before.is_match(left) && after.is_match(right))?;
        Some(
            format!("{}{}", before.replace(left, "$kept"), after.replace(right, "$kept"))
                .trim_end()
                .to_owned(),
        )
    })
}

/// For `git apply`.
pub fn patch(path: &str, hunk: &str) -> String {
    format!("--- a/{path}\n+++ b/{path}\n{hunk}")
}

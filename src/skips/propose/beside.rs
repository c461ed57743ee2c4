//! A new entry beside one that the file has, and written as that one is.

use std::ops::Range;

use super::{drafts::Draft, wish::quoted};
use crate::{
    model::{LineEdit, Selector},
    recognize::regex,
    skips::{
        file::{File, Found},
        removal,
    },
};

/// Each costs a scan of the file.
const MAX_LISTS: usize = 12;

/// For the last entry of each list or command.
pub fn edits(
    file: &File<'_>,
    siblings: &[&Found],
    draft: &Draft,
    note: &str,
) -> Vec<Vec<LineEdit>> {
    let mut last_ones: Vec<&Found> = Vec::new();
    for &one in siblings.iter().rev() {
        let is_of_its_list =
            |other: &&Found| other.group == one.group && other.entry.scope == one.entry.scope;
        if last_ones.len() < MAX_LISTS && !last_ones.iter().any(is_of_its_list) {
            last_ones.push(one);
        }
    }
    let ways = |one: &Found| {
        let Some(sibling) = Sibling::of(file, one) else { return Vec::new() };
        if !removal::stands_alone(sibling.line, &one.entry.pattern) {
            return sibling.on_its_line(draft);
        }
        let own_line = [Some(note), None].map(|note| sibling.below(draft, note));
        own_line.into_iter().flatten().chain(sibling.on_its_line(draft)).collect()
    };
    last_ones.into_iter().rev().map(ways).collect()
}

struct Sibling<'a, 'f> {
    file: &'a File<'f>,
    row: usize,
    line: &'a str,
    /// Of its pattern in the line.
    pattern: Range<usize>,
    /// Of the string that holds the pattern and at most its option, with the quotes.
    string: Option<Range<usize>>,
    /// Its words are split as a shell splits them.
    is_command: bool,
}

impl<'a, 'f> Sibling<'a, 'f> {
    fn of(file: &'a File<'f>, found: &Found) -> Option<Self> {
        let line = *file.lines().get(found.row())?;
        let start = line.find(&found.entry.pattern)?;
        let pattern = start..start + found.entry.pattern.len();
        let opening = regex!(r#"r?["'](--[\w-]+[= ]|-)?$"#).find(&line[..start]);
        let is_closed = line[pattern.end..].starts_with(['"', '\'']);
        let string = opening.filter(|_| is_closed).map(|opening| opening.start()..pattern.end + 1);
        let is_data =
            matches!(found.entry.mechanism.as_str(), "test-categories" | "hip-tests-disabled");
        let is_literal = string.is_some() && file.has_ending(&["py", "toml"]);
        Some(Self {
            file,
            row: found.row(),
            line,
            pattern,
            string,
            is_command: !is_data && !is_literal,
        })
    }

    /// The part of the line that holds the pattern, and what takes its place for the new one.
    fn rewritten(&self, draft: &Draft) -> Option<(Range<usize>, String)> {
        let range = self.string.clone().unwrap_or(self.pattern.clone());
        let option =
            self.line[range.start..self.pattern.start].trim_start_matches(['r', '"', '\'']);
        let text = format!("{option}{}", draft.written());
        let is_plain = regex!(r"^[\w./:=@+-]+$").is_match(&text);
        let text = match (self.is_command, &self.string) {
            (true, None) if is_plain => text,
            (true, _) if !is_plain => shlex::try_quote(&text).ok()?.into_owned(),
            _ => quoted(&text),
        };
        Some((range, text))
    }

    fn below(&self, draft: &Draft, note: Option<&str>) -> Option<LineEdit> {
        let (range, written) = self.rewritten(draft)?;
        let (start, end) = (&self.line[..range.start], &self.line[range.end..]);
        let indent = &self.line[..self.line.len() - self.line.trim_start().len()];
        let goes_on = self.line.trim_end().ends_with('\\');
        let above = self.row.checked_sub(1).map_or("", |row| self.file.lines()[row]);
        let is_continued = goes_on || above.trim_end().ends_with('\\');
        let needs_comma = !self.is_command && !start.trim_start().starts_with("- ");
        let has_comma = end.starts_with(',');

        let own_line = if is_continued && !goes_on {
            format!("{} \\", self.line.trim_end())
        } else if needs_comma && !has_comma {
            format!("{},{end}", &self.line[..range.end])
        } else {
            self.line.to_owned()
        };
        let mut lines = vec![own_line];
        if let Some(note) = note {
            lines.push(format!("{indent}{}", self.comment(note, is_continued)?));
        }
        let end = if goes_on {
            " \\"
        } else if has_comma {
            ","
        } else {
            ""
        };
        let line = format!("{start}{written}{end}");
        // A file that cannot be imported is left out by another option than a test is.
        let option = if draft.selector == Selector::Path { "--ignore" } else { "$0" };
        lines.push(regex!(r"--deselect|--ignore-glob").replace(&line, option).into_owned());
        Some(LineEdit { rows: self.row..self.row + 1, lines })
    }

    /// `None` inside a string, where it would become arguments.
    fn comment(&self, note: &str, is_continued: bool) -> Option<String> {
        if self.file.text.contains("\"DisabledTests\"") {
            return Some(format!("{},", quoted(&format!("=== {note} ==="))));
        }
        if is_continued {
            return Some(format!("`# {}` \\", note.replace(['`', '\\', '"'], "")));
        }
        let has_comments =
            self.string.is_some() || self.file.has_ending(&["ini", "cfg"]) || !self.is_command;
        has_comments.then(|| format!("# {note}"))
    }

    /// In front of it. The check tells which of these the line's syntax takes.
    fn on_its_line(&self, draft: &Draft) -> Vec<LineEdit> {
        let insert = |at: usize, text: String| LineEdit {
            rows: self.row..self.row + 1,
            lines: vec![format!("{}{text}{}", &self.line[..at], &self.line[at..])],
        };
        let written = draft.written();
        let before = &self.line[..self.pattern.start];
        let is_in_quotes = before.matches(['"', '\'']).count() % 2 == 1;
        // Inside somebody else's string, only what needs no escaping there is safe.
        let is_safe = regex!(r"^[\w./:^\[\]<>, =+*-]+\$?$").is_match(&written.replace("\\.", "."))
            && (is_in_quotes || regex!(r"^[\w./:-]+$").is_match(&written));
        let separators: &[&str] = match draft.selector {
            _ if !is_safe => &[],
            Selector::Keywords { .. } => &[" and not ", " or "],
            Selector::GtestGlob => &[":"],
            Selector::CtestRegex | Selector::MethodRegex if is_in_quotes => &["|"],
            _ => &[],
        };
        let inside = separators
            .iter()
            .map(|separator| insert(self.pattern.start, format!("{written}{separator}")));

        let as_item = self.rewritten(draft).and_then(|(range, written)| {
            let option = regex!(r#"(["']--[\w-]+["'], *|--[\w-]+[= ]|)$"#)
                .find(&self.line[..range.start])?;
            let separator = if self.is_command { " " } else { ", " };
            Some(insert(option.start(), format!("{}{written}{separator}", option.as_str())))
        });
        let is_item =
            !self.is_command || matches!(draft.selector, Selector::IdPrefix | Selector::Path);
        let as_item = as_item.filter(|_| is_item);
        if self.is_command {
            inside.chain(as_item).collect()
        } else {
            as_item.into_iter().chain(inside).collect()
        }
    }
}

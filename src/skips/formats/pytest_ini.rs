//! pytest options under `addopts` in an ini file, or in a fragment that a runner appends to one.

use std::ops::Range;

use crate::{
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found},
        options,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: false };

fn accepts(file: &File<'_>) -> bool {
    (file.has_ending(&["ini", "cfg"]) && options::may_be_in(file.text))
        || regex!(r"\A(\s*[#;].*\n)*\s*--(deselect|ignore)\b").is_match(file.text)
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let mut text = String::new();
    // A fragment has neither section nor key, so it starts inside the options.
    let mut in_pytest = true;
    let mut in_options = true;
    // A fragment of unindented lines may be given to pytest as arguments.
    let needs_indent = regex!(r"(?m)^addopts|^[ \t]+--").is_match(file.text);
    let mut cut_off: Vec<Range<usize>> = Vec::new();
    for (row, line) in file.lines().iter().enumerate() {
        if let Some(section) = regex!(r"^\s*\[(.*)\]").captures(line) {
            in_pytest = section[1].ends_with("pytest");
            in_options = false;
        } else if let Some(key) = regex!(r"^([A-Za-z_][\w.-]*)\s*[=:]([^:]|$)").captures(line) {
            in_options = in_pytest && &key[1] == "addopts";
        }
        let is_unindented = in_options && needs_indent && line.starts_with('-');
        if let Some(rows) = cut_off.last_mut().filter(|_| is_unindented || !in_options) {
            rows.end = rows.end.min(row);
        }
        cut_off.extend(is_unindented.then_some(row..usize::MAX));
        let end = regex!(r"^\s*;|(^|\s)#").find(line).map_or(line.len(), |comment| comment.start());
        let code = if in_options { &line[..end] } else { "" };
        if code.contains(['"', '\'']) && shlex::split(code.trim_end_matches('\\')).is_none() {
            return Err(file.error(row, "a quote is not closed"));
        }
        text += code;
        text.extend(std::iter::repeat_n(' ', line.len() - code.len()));
        text.push('\n');
    }
    let mut found = options::entries(file, 0, &text, "pytest");
    for one in &mut found {
        one.entry.reason = comments::reason(file.lines(), one.row(), |row| {
            file.lines()[row].trim_start().starts_with('-')
        });
        if let Some(rows) = cut_off.iter().find(|rows| rows.contains(&one.row())) {
            one.entry.defect = Some(without_indent(rows.start, one.row()));
        }
    }
    Ok(found)
}

/// pytest takes a line with no indent for another key, and the lines below it for that key's value.
fn without_indent(unindented: usize, row: usize) -> String {
    if row == unindented {
        return "The line has no indent, so pytest does not read it as a part of `addopts`.".into();
    }
    format!("Line {} has no indent, which ends `addopts` above this entry.", unindented + 1)
}

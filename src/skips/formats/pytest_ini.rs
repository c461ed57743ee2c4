//! pytest options under `addopts` in an ini file, or in a fragment that a runner appends to one.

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
    for (row, line) in file.lines().iter().enumerate() {
        if let Some(section) = regex!(r"^\s*\[(.*)\]").captures(line) {
            in_pytest = section[1].ends_with("pytest");
            in_options = false;
        } else if let Some(key) = regex!(r"^([A-Za-z_][\w.-]*)\s*[=:]([^:]|$)").captures(line) {
            in_options = in_pytest && &key[1] == "addopts";
        }
        let end = regex!(r"^\s*;|(^|\s)#").find(line).map_or(line.len(), |comment| comment.start());
        let code = if in_options { &line[..end] } else { "" };
        if shlex::split(code.trim_end_matches('\\')).is_none() {
            return Err(file.error(row, "a quote is not closed"));
        }
        text += &format!("{code}{}\n", " ".repeat(line.len() - code.len()));
    }
    let mut found = options::entries(file, 0, &text, "pytest");
    for one in &mut found {
        one.entry.reason = comments::reason(file.lines(), one.row(), |row| {
            file.lines()[row].trim_start().starts_with('-')
        });
    }
    Ok(found)
}

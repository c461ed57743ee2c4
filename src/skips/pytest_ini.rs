//! pytest options under `addopts` in an ini file, or in a fragment that a runner appends to one.

use super::{
    ParseError, Reader, comments, line_number,
    pytest_options::{self, Word},
};
use crate::{model::SkipEntry, recognize::regex};

pub const READER: Reader = Reader { accepts, read };

fn accepts(path: &str, source: &str) -> bool {
    let is_fragment = || regex!(r"\A(\s*[#;].*\n)*\s*--(deselect|ignore)\b").is_match(source);
    path.ends_with(".ini") || path.ends_with(".cfg") || (!path.ends_with(".sh") && is_fragment())
}

fn read(source: &str) -> Result<Vec<SkipEntry>, ParseError> {
    let lines: Vec<&str> = source.lines().collect();
    let mut words = Vec::new();
    // A fragment has neither section nor key, so it starts inside the options.
    let (mut in_pytest, mut in_options) = (true, true);
    for (index, line) in lines.iter().enumerate() {
        let mut value = line.trim();
        if value.starts_with(['#', ';']) {
            continue;
        }
        if let Some(section) = regex!(r"^\[(.*)\]").captures(line) {
            (in_pytest, in_options) = (section[1].ends_with("pytest"), false);
        } else if let Some(key) = regex!(r"^([A-Za-z_][\w.-]*)\s*[=:]([^:].*|)$").captures(line) {
            in_options = in_pytest && &key[1] == "addopts";
            value = key.get(2).map_or("", |value| value.as_str());
        }
        if in_options {
            let unclosed =
                || ParseError { line: line_number(index), problem: "a quote is not closed".into() };
            let split = shlex::split(value.trim_end_matches('\\')).ok_or_else(unclosed)?;
            words.extend(split.into_iter().map(|text| Word { line: index, text }));
        }
    }
    let is_option = |line: usize| lines[line].trim_start().starts_with('-');
    let entries =
        pytest_options::selections(&words).into_iter().map(|(mechanism, value)| SkipEntry {
            line: line_number(value.line),
            mechanism,
            reason: comments::reason(&lines, value.line, is_option),
            pattern: value.text,
        });
    Ok(entries.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(source: &str) -> Vec<String> {
        let describe =
            |e: SkipEntry| format!("{} {} {} ({})", e.line, e.mechanism, e.pattern, e.reason);
        read(source).unwrap().into_iter().map(describe).collect()
    }

    #[test]
    fn a_comment_covers_the_entries_below_it() {
        let source = "[flake8]\naddopts = --ignore=E501\n[pytest]\naddopts =\n# Hangs, ROCM-123\n  \
            --deselect t/a.py::C::x\n#  --deselect t/old.py\n# Slow\n  --ignore=t/b.py\n  \
            --deselect 't/a.py::y[a b]'\n\n  --ignore t/c.py  # own reason\nmarkers =\n  --ignore=no\n";
        assert_eq!(
            entries(source),
            [
                "6 pytest-deselect t/a.py::C::x (Hangs, ROCM-123)",
                "9 pytest-ignore t/b.py (Slow)",
                "10 pytest-deselect t/a.py::y[a b] (Slow)",
                "12 pytest-ignore t/c.py (own reason)",
            ]
        );
    }

    #[test]
    fn a_fragment_needs_no_header_and_an_open_quote_names_its_line() {
        assert_eq!(entries("  --deselect=t/a.py::x\n"), ["1 pytest-deselect t/a.py::x ()"]);
        assert_eq!(read("\n--deselect 'open\n").unwrap_err().line, 2);
    }
}

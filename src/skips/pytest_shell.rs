//! pytest options in a shell script: in a command, or in a variable or array meant for one.

use tree_sitter::{Node, Parser};

use super::{
    ParseError, Reader, comments, line_number,
    pytest_options::{self, Word},
};
use crate::{
    model::{Mechanism, SkipEntry},
    recognize::regex,
};

pub const READER: Reader = Reader { accepts, read };

fn accepts(path: &str, source: &str) -> bool {
    path.ends_with(".sh")
        || path.ends_with(".bash")
        || regex!(r"\A#!.*\b(ba|z)?sh\b").is_match(source)
}

fn read(source: &str) -> Result<Vec<SkipEntry>, ParseError> {
    let failure =
        |line, problem: &str| ParseError { line: line_number(line), problem: problem.into() };
    let mut parser = Parser::new();
    let tree = (parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok())
        .and_then(|()| parser.parse(source, None))
        .ok_or_else(|| failure(0, "the shell parser gave up"))?;
    let lines: Vec<&str> = source.lines().collect();
    let mut entries = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let text = &source[node.byte_range()];
        if !super::MARKERS.iter().any(|marker| text.contains(marker)) {
            continue;
        }
        if node.is_error() && (text.contains("--deselect") || text.contains("pytest")) {
            return Err(failure(node.start_position().row, "the shell syntax cannot be read"));
        }
        match node.kind() {
            "command" | "variable_assignment" if !is_printed(text) => {
                entries.extend(statement_entries(node, source, &lines));
            }
            "command" | "comment" => {}
            _ => pending.extend(node.named_children(&mut node.walk())),
        }
    }
    entries.sort_by_key(|entry| entry.line);
    Ok(entries)
}

fn is_printed(statement: &str) -> bool {
    statement.starts_with("echo ") || statement.starts_with("printf ")
}

fn statement_entries(statement: Node<'_>, source: &str, lines: &[&str]) -> Vec<SkipEntry> {
    let text = &source[statement.byte_range()];
    let first_line = statement.start_position().row;
    // Many other programs have an `--ignore` too.
    let is_for_pytest = regex!(r"(?i)py\.?test|--deselect").is_match(text)
        || (statement.kind() == "variable_assignment" && source.contains("pytest"));
    let selections = pytest_options::selections(&words(text, first_line));
    let is_literal = |pattern: &str| !regex!(r"^\$\{?\w+\}?$").is_match(pattern);
    selections
        .into_iter()
        .filter(|(mechanism, _)| is_for_pytest || *mechanism == Mechanism::PytestDeselect)
        .filter(|(_, value)| is_literal(&value.text))
        .map(|(mechanism, value)| SkipEntry {
            line: line_number(value.line),
            mechanism,
            reason: comments::reason(lines, value.line, |line| line >= first_line),
            pattern: value.text,
        })
        .collect()
}

/// The words of a statement. Quotes around a whole list of options are looked into, since such a
/// string is split again where it is used.
fn words(statement: &str, first_line: usize) -> Vec<Word> {
    let token = regex!(
        r#"(?x) (?:^|[\s`])\#.*
        | (--[\w-]+=?) (?: ([\x20\t]*) ( \\?"[^"]*" | '[^']*' ) )?
        | (?: [^\s"'()\\;\[] | \[[^\]]*\] )+"#
    );
    let mut words: Vec<Word> = Vec::new();
    for (offset, line) in statement.lines().enumerate() {
        let mut joins_at = None;
        for parts in token.captures_iter(line) {
            let whole = parts.get_match();
            let mut push = |text: &str, joins: bool| match words.last_mut() {
                Some(option) if joins => option.text.push_str(text),
                _ => words.push(Word { line: first_line + offset, text: text.to_owned() }),
            };
            match (parts.get(1), parts.get(3)) {
                _ if whole.as_str().trim_start_matches([' ', '\t', '`']).starts_with('#') => break,
                (Some(option), Some(quoted)) => {
                    push(option.as_str(), false);
                    push(
                        quoted.as_str().trim_matches(['"', '\'', '\\']),
                        option.as_str().ends_with('='),
                    );
                }
                _ => push(whole.as_str(), joins_at == Some(whole.start())),
            }
            joins_at = parts.get(1).map(|option| option.end());
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_commands_arrays_and_strings() {
        let source = r#"#!/bin/bash
rsync --ignore=build a b
echo "use --deselect=x"
# Profiler tests, ROCM-25581
"$PYTHON" -m pytest -n 4 \
  --deselect=t/a.py::C::x \
  --deselect "t/a.py::y[a b]" tests
skips=(
  # Hangs
  "--ignore=t/slow"
  --deselect='t/b.py::z' # Wrong result
)
export PYTEST_ADDOPTS="-q --deselect t/c.py::w --deselect=$one"
"#;
        let describe = |e: SkipEntry| format!("{} {} ({})", e.line, e.pattern, e.reason);
        assert_eq!(
            read(source).unwrap().into_iter().map(describe).collect::<Vec<_>>(),
            [
                "6 t/a.py::C::x (Profiler tests, ROCM-25581)",
                "7 t/a.py::y[a b] (Profiler tests, ROCM-25581)",
                "10 t/slow (Hangs)",
                "11 t/b.py::z (Wrong result)",
                "13 t/c.py::w ()",
            ]
        );
    }
}

//! Skips in Python: in the tests themselves, and in the scripts that run them.

mod arch;
mod condition;
mod job_families;
mod literals;
mod op_info;
mod outline;
mod runner_lists;
mod runner_options;
mod test_skips;
mod therock;

use std::ops::Range;

use foldhash::HashSet;
use tree_sitter::Node;

use super::{
    ParseError, Reader,
    file::{File, Found},
    guards, syntax,
};
use crate::{model::Scope, recognize::regex};

pub const READER: Reader = Reader { accepts, read, is_implied: false };

/// One way in which a Python file holds skips.
struct Part {
    /// A quick look, since most files need no parsing.
    may_be_in: fn(&File<'_>) -> bool,
    read: fn(&File<'_>, Node<'_>) -> Vec<Found>,
}

const PARTS: &[Part] = &[
    therock::PART,
    job_families::PART,
    runner_lists::PART,
    runner_options::PART,
    test_skips::PART,
    op_info::PART,
];

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["py"]) && PARTS.iter().any(|part| (part.may_be_in)(file))
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let tree = syntax::parse_strictly(file, file.text, tree_sitter_python::LANGUAGE, "Python")?;
    let parts = PARTS.iter().filter(|part| (part.may_be_in)(file));
    let mut found: Vec<Found> = Vec::new();
    for part in parts {
        // A list that names an option and is used with one would be read twice.
        let known: HashSet<i32> = found.iter().map(|one| one.entry.line).collect();
        found.extend(
            (part.read)(file, tree.root_node())
                .into_iter()
                .filter(|one| !known.contains(&one.entry.line)),
        );
    }
    Ok(found)
}

/// The tests of a runner are full of its options, and skip nothing by them.
fn is_test_module(file: &File<'_>) -> bool {
    regex!(r"^test_|_test\.py$").is_match(file.name())
        && regex!(r"(?m)^\s*def test\w*\(").is_match(file.text)
        && regex!(r"\bassert|self\.assert").is_match(file.text)
}

/// The conditions that lead to the node within its function, each with whether it must hold.
fn guards_of(node: Node<'_>) -> Vec<(Node<'_>, bool)> {
    let mut guards = Vec::new();
    let mut inner = node;
    for outer in syntax::ancestors(node).take_while(|outer| outer.kind() != "function_definition") {
        let condition =
            outer.child_by_field_name("condition").filter(|condition| *condition != inner);
        match (outer.kind(), condition) {
            ("if_statement", Some(condition)) if inner.kind() != "block" => {
                let earlier =
                    syntax::children(outer).into_iter().take_while(|clause| *clause != inner);
                let earlier = earlier
                    .filter(|clause| clause.kind() == "elif_clause")
                    .filter_map(|clause| clause.child_by_field_name("condition"));
                guards.extend(
                    [condition].into_iter().chain(earlier).map(|condition| (condition, false)),
                );
            }
            ("if_statement" | "elif_clause", Some(condition)) => guards.push((condition, true)),
            _ => {}
        }
        inner = outer;
    }
    guards
}

/// `None` in a branch for other hardware.
fn runner_scope(file: &File<'_>, node: Node<'_>) -> Option<Scope> {
    let mut scope = Scope { component: guards::component_of(file.path), ..Scope::default() };
    for (condition, holds) in guards_of(node) {
        if holds && guards::is_for_other_hardware(file.of(condition)) {
            return None;
        }
        guards::narrow(&mut scope, file.of(condition), holds, file.targets);
    }
    Some(scope)
}

/// The last part of the name that a call or a decorator goes by.
fn callee<'a>(file: &File<'a>, node: Node<'_>) -> &'a str {
    let function = node.child_by_field_name("function").unwrap_or(node);
    file.of(function).rsplit('.').next().unwrap_or_default().trim()
}

/// By its place or its keyword.
fn argument<'t>(file: &File<'_>, call: Node<'t>, place: usize, keyword: &str) -> Option<Node<'t>> {
    let arguments = syntax::children(call.child_by_field_name("arguments")?);
    let named = arguments
        .iter()
        .find(|one| one.kind() == "keyword_argument" && file.field(**one, "name") == keyword);
    match named {
        Some(named) => named.child_by_field_name("value"),
        None => arguments.get(place).copied().filter(|one| one.kind() != "keyword_argument"),
    }
}

fn rows_of(node: Node<'_>) -> Range<usize> {
    syntax::row(node)..node.end_position().row + 1
}

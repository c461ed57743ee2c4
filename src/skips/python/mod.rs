//! Skips in Python: in the tests themselves, and in the scripts that run them.

mod arch;
mod callers;
mod job_families;
pub(super) mod literals;
mod op_info;
mod outline;
mod places;
mod runner_lists;
mod runner_options;
mod test_skips;
mod therock;

use foldhash::HashSet;
use tree_sitter::Node;

use super::{
    ParseError, Reader,
    file::{File, Found, Removal},
    guards,
    meaning::{Guard, Language, Module, python_guards},
    syntax,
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
    let tree = match file.parse_strictly(syntax::Grammar::Python, "Python") {
        // Any test file is looked at, but only one that speaks of skips can be said to hide some.
        Err(_) if !speaks_of_skips(file) => return Ok(Vec::new()),
        parsed => parsed?,
    };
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

fn speaks_of_skips(file: &File<'_>) -> bool {
    let is_list = PARTS.iter().filter(|part| (part.may_be_in)(file)).count() > 1
        || !(test_skips::PART.may_be_in)(file);
    let names_rocm = regex!(r"(?i)rocm|\bhip\b|_hip|gfx\d").is_match(file.text);
    is_list || (names_rocm && regex!(r"(?i)skip").is_match(file.text))
}

fn module<'a, 'f: 'a>(file: &File<'f>, root: Node<'a>) -> Module<'a> {
    Module { path: file.path, text: file.text, root, language: Language::Python }
}

/// The tests of a runner are full of its options, and skip nothing by them.
fn is_test_module(file: &File<'_>) -> bool {
    regex!(r"^test_|_test\.py$").is_match(file.name())
        && regex!(r"(?m)^\s*def test\w*\(").is_match(file.text)
        && regex!(r"\bassert|self\.assert").is_match(file.text)
}

/// `None` in a branch for other hardware.
fn runner_scope(file: &File<'_>, node: Node<'_>) -> Option<Scope> {
    if is_in_call_for_other_hardware(file, node) {
        return None;
    }
    let mut scope = Scope { component: guards::component_of(file.path), ..Scope::default() };
    for Guard { condition, holds, .. } in python_guards(node) {
        if holds && guards::is_for_other_hardware(file.of(condition)) {
            return None;
        }
        guards::narrow(&mut scope, file.of(condition), holds, file.targets);
    }
    Some(scope)
}

/// For a table of builds, each of which is a call such as `Build(type=WINDOWS_CPU, targets=[…])`.
fn is_in_call_for_other_hardware(file: &File<'_>, node: Node<'_>) -> bool {
    let Some(call) = syntax::ancestors(node).filter(|outer| outer.kind() == "call").last() else {
        return false;
    };
    let names = syntax::descendants(call).filter(|part| part.kind() == "identifier");
    let constants = names.map(|name| file.of(name)).filter(|name| *name == name.to_uppercase());
    guards::is_for_other_hardware(&Vec::from_iter(constants).join(" "))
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

/// For a node that has its lines to itself, or for an argument by keyword among others.
fn removal_of_node(file: &File<'_>, node: Node<'_>) -> Removal {
    let before = file.text[..node.start_byte()].rsplit('\n').next().unwrap_or_default();
    let after = file.text[node.end_byte()..].split('\n').next().unwrap_or_default();
    if before.trim().is_empty() && regex!(r"^,?\s*(#.*)?$").is_match(after) {
        Removal::Rows(syntax::rows_of(node))
    } else if node.kind() == "keyword_argument" {
        Removal::Text(file.of(node).to_owned())
    } else {
        Removal::ByHand
    }
}

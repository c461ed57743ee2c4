//! A runner's options in a shell script: in a command, or in a variable or array meant for one.

use foldhash::HashSet;
use regex::Regex;
use tree_sitter::Node;

use crate::{
    model::{Scope, Selector},
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found},
        guards, options, syntax,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: false };

fn accepts(file: &File<'_>) -> bool {
    (file.has_ending(&["sh", "bash"]) || regex!(r"\A#!.*\b(ba|z)?sh\b").is_match(file.text))
        && (options::may_be_in(file.text) || list_of_files().is_match(file.text))
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    script(file, 0, file.text)
}

/// A script that stands at this offset of the file.
pub fn script(file: &File<'_>, offset: usize, source: &str) -> Result<Vec<Found>, ParseError> {
    let tree = file.parse(source, syntax::Grammar::Shell)?;
    let mut code = source.to_owned();
    for comment in regex!(r"(?m)`#[^`\n]*`|(^|[ \t])#.*").find_iter(source) {
        syntax::blank(&mut code, comment.range(), ' ');
    }
    let mut found = Vec::new();
    let hints = regex!(r"(?i)-[a-z@/]|_filter|_targets|=\(").find_iter(&code);
    let hints = Vec::from_iter(hints.map(|hint| hint.start()));
    let mut pending = vec![(tree.root_node(), Vec::new())];
    while let Some((node, branches)) = pending.pop() {
        let start = offset + node.start_byte();
        let text = code.get(node.byte_range()).unwrap_or_default();
        let next_hint = hints.get(hints.partition_point(|&hint| hint < node.start_byte()));
        if next_hint.is_none_or(|&hint| hint >= node.end_byte()) {
            continue;
        }
        let is_command = node.kind() == "command";
        let entries =
            || options::entries(file, start, text, if is_command { text } else { source });
        if node.is_error() && !entries().is_empty() {
            return Err(file.error(file.row_at(start), "the shell syntax cannot be read"));
        }
        if !is_command && node.kind() != "variable_assignment" {
            let with_branches = |child| (child, branches_of(child, node, &branches, source));
            pending.extend(syntax::children(node).into_iter().map(with_branches));
        } else if let Some(scope) = scope_of(file, &branches)
            .filter(|_| !regex!(r"^(echo|printf) ").is_match(text) || text.contains("GITHUB_ENV"))
        {
            for mut one in entries().into_iter().chain(files_in_array(file, offset, node, &code)) {
                let first_row = file.row_at(start).min(one.row());
                one.entry.reason =
                    comments::reason(file.lines(), one.row(), |row| row >= first_row);
                one.entry.scope = scope.clone();
                one.group = format!("{}:{first_row}", file.path);
                found.push(one);
            }
        }
    }
    // A variable that several commands use gives its entries once.
    let mut seen = HashSet::default();
    found.retain(|one| seen.insert((one.entry.line, one.entry.pattern.clone())));
    Ok(found)
}

/// The start of an array such as `skip_tests=(`.
fn list_of_files() -> &'static Regex {
    regex!(r"(?i)\b\w*(skip|exclu|ignore|disable|block|blacklist)\w*\+?=\(")
}

/// The test files in an array whose name says that they are left out.
fn files_in_array(file: &File<'_>, offset: usize, assignment: Node<'_>, code: &str) -> Vec<Found> {
    let text_of = |node: Node<'_>| code.get(node.byte_range()).unwrap_or_default();
    let name = assignment.child_by_field_name("name").map_or("", text_of);
    let is_list =
        list_of_files().is_match(&format!("{name}=(")) && !guards::is_for_other_hardware(name);
    let array = assignment.child_by_field_name("value").filter(|value| value.kind() == "array");
    let items = array.filter(|_| is_list).map(syntax::children).unwrap_or_default();
    let entry = |item: Node<'_>| {
        let path = text_of(item).trim_matches(['"', '\'']);
        let row = file.row_at(offset + item.start_byte());
        let is_test_file = regex!(r"^[\w./][\w./-]*\.py$").is_match(path) && path.contains("test");
        is_test_file.then(|| file.found(row, "shell-list", Selector::Path, path))
    };
    items.into_iter().filter_map(entry).collect()
}

/// A condition around a statement.
#[derive(Clone, Copy)]
struct Branch<'a> {
    condition: &'a str,
    /// The statement is in its `else` or `elif`.
    is_other: bool,
}

/// Those around a node, from those around its parent. They are carried down, since the way up from
/// each command of a long `&&` chain is as long as the chain.
fn branches_of<'a>(
    node: Node<'_>,
    parent: Node<'_>,
    around_parent: &[Branch<'a>],
    source: &'a str,
) -> Vec<Branch<'a>> {
    let mut branches = around_parent.to_vec();
    if matches!(parent.kind(), "if_statement" | "elif_clause" | "case_item") {
        let condition = parent.named_child(0).and_then(|first| source.get(first.byte_range()));
        let is_other = matches!(node.kind(), "else_clause" | "elif_clause");
        branches.insert(0, Branch { condition: condition.unwrap_or_default(), is_other });
        branches.truncate(syntax::MAX_DEPTH);
    }
    branches
}

/// The innermost branch comes first. `None` in one for other hardware.
fn scope_of(file: &File<'_>, branches: &[Branch<'_>]) -> Option<Scope> {
    let mut scope = Scope::default();
    for &Branch { condition, is_other } in branches {
        let is_negated = condition.contains("!=");
        let holds = is_other == is_negated;
        if (holds && guards::is_for_other_hardware(condition))
            || (!holds && regex!(r"(?i)rocm\b").is_match(condition))
        {
            return None;
        }
        guards::narrow(&mut scope, condition, !is_other, file.targets);
    }
    Some(scope)
}

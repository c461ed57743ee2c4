//! Syntax trees of Python, C++, shell and YAML.

use std::ops::Range;

use foldhash::HashSet;
use tree_sitter::Node;

use crate::recognize::regex;

/// Deeper nesting is not followed, so that no file can use up the stack.
pub const MAX_DEPTH: usize = 40;

/// The scanners of Python and YAML abort the process once their stack of open blocks outgrows a
/// buffer: at 383 blocks and at 254. A block begins at another column than those around it, except
/// that YAML can have two at one.
const MAX_PYTHON_COLUMNS: usize = 300;
const MAX_YAML_COLUMNS: usize = 120;
/// Finding a node's parent takes a walk from the root, so a deeper tree takes minutes to read.
const MAX_TREE_DEPTH: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Python,
    Cpp,
    Shell,
    Yaml,
}

#[derive(Debug, thiserror::Error)]
pub enum Unparsed {
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("the parser gave up")]
    GaveUp,
}

/// Errors stay in the tree.
pub fn parse_text(text: &str, grammar: Grammar) -> Result<tree_sitter::Tree, Unparsed> {
    let (language, is_too_deep) = match grammar {
        Grammar::Python => {
            (tree_sitter_python::LANGUAGE, python_columns(text) > MAX_PYTHON_COLUMNS)
        }
        Grammar::Yaml => (tree_sitter_yaml::LANGUAGE, yaml_columns(text) > MAX_YAML_COLUMNS),
        Grammar::Cpp => (tree_sitter_cpp::LANGUAGE, false),
        Grammar::Shell => (tree_sitter_bash::LANGUAGE, false),
    };
    if is_too_deep {
        return Err(Unparsed::TooDeep);
    }
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&language.into()).map_err(|_| Unparsed::GaveUp)?;
    parser.parse(text, None).ok_or(Unparsed::GaveUp)
}

/// How many different indents there are. A backslash carries an indent on to the next line.
fn python_columns(text: &str) -> usize {
    let indents = regex!(r"(?m-u)^(?:[ \t\x0C\r]|\\\r?\n)+").find_iter(text);
    HashSet::from_iter(indents.map(|indent| indent.as_str())).len()
}

/// At how many different columns a block could begin: after an indent, or after `-`, `?` or `:`.
fn yaml_columns(text: &str) -> usize {
    let mut columns = HashSet::default();
    for line in text.split(['\n', '\r']) {
        let mut rest = line.trim_start_matches([' ', '\t']);
        columns.insert(line.len() - rest.len());
        while let Some(indicator) = regex!(r"^[-?:][ \t]+").find(rest) {
            rest = &rest[indicator.end()..];
            columns.insert(line.len() - rest.len());
        }
    }
    columns.len()
}

/// Whether the text at this offset lies too deep in the tree to be looked into.
pub fn is_too_deep(root: Node<'_>, offset: usize) -> bool {
    let mut cursor = root.walk();
    (0..MAX_TREE_DEPTH).all(|_| cursor.goto_first_child_for_byte(offset).is_some())
}

/// The node and all below it, in the order of the text.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    let mut is_done = false;
    std::iter::from_fn(move || {
        let current = (!is_done).then(|| cursor.node())?;
        if !cursor.goto_first_child() {
            while !is_done && !cursor.goto_next_sibling() {
                is_done = !cursor.goto_parent();
            }
        }
        Some(current)
    })
}

pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent).take(MAX_DEPTH)
}

/// The nodes that are inside the one and around the other, the outermost first.
pub fn between<'t>(outer: Node<'t>, inner: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let next =
        move |node: &Node<'t>| node.child_with_descendant(inner).filter(|next| *next != inner);
    std::iter::successors(next(&outer), next).take(MAX_DEPTH)
}

/// The innermost named node at each of the offsets.
pub fn nodes_at<'t>(
    root: Node<'t>,
    offsets: impl Iterator<Item = usize>,
) -> impl Iterator<Item = Node<'t>> {
    offsets.filter_map(move |at| root.named_descendant_for_byte_range(at, at + 1))
}

pub fn rows_of(node: Node<'_>) -> Range<usize> {
    row(node)..node.end_position().row + 1
}

/// Without comments and punctuation.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn row(node: Node<'_>) -> usize {
    node.start_position().row
}

/// Puts `filler` in place of each byte of the range but line ends, so that all offsets still hold.
pub fn blank(text: &mut String, range: Range<usize>, filler: char) {
    if let Some(part) = text.get(range.clone()) {
        let filled: String =
            part.bytes().map(|byte| if byte == b'\n' { '\n' } else { filler }).collect();
        text.replace_range(range, &filled);
    }
}

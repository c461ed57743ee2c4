//! Syntax trees of Python, shell and YAML.

use std::ops::Range;

use tree_sitter::Node;

use super::{ParseError, file::File};

/// Deeper nesting is not followed, so that no file can use up the stack.
pub const MAX_DEPTH: usize = 40;

pub fn parse(
    file: &File<'_>,
    text: &str,
    language: impl Into<tree_sitter::Language>,
) -> Result<tree_sitter::Tree, ParseError> {
    let mut parser = tree_sitter::Parser::new();
    let tree = parser.set_language(&language.into()).ok().and_then(|()| parser.parse(text, None));
    tree.ok_or_else(|| file.error(0, "the parser gave up"))
}

/// A file with a syntax error is refused whole: entries after the error would seem to be gone.
pub fn parse_strictly(
    file: &File<'_>,
    text: &str,
    language: impl Into<tree_sitter::Language>,
    name: &str,
) -> Result<tree_sitter::Tree, ParseError> {
    let tree = parse(file, text, language)?;
    if !tree.root_node().has_error() {
        return Ok(tree);
    }
    let faults = descendants(tree.root_node()).filter(|node| node.is_error() || node.is_missing());
    let first = faults.min_by_key(|node| node.end_byte());
    Err(file.error(first.map_or(0, row), format!("the {name} syntax cannot be read")))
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

impl<'a> File<'a> {
    pub fn of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a named part of the node, or nothing.
    pub fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |part| self.of(part))
    }
}

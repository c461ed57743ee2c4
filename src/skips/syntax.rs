//! Syntax trees of Python, C++, shell and YAML.

use std::ops::Range;

use tree_sitter::Node;

/// Deeper nesting is not followed, so that no file can use up the stack.
pub const MAX_DEPTH: usize = 40;

/// Errors stay in the tree.
pub fn parse_text(
    text: &str,
    language: impl Into<tree_sitter::Language>,
) -> Option<tree_sitter::Tree> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&language.into()).ok()?;
    parser.parse(text, None)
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

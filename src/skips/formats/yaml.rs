//! YAML by its syntax alone, since these lists have anchors that they do not define, repeated
//! keys, and reasons in comments.

use std::ops::Range;

use foldhash::HashMap;
use tree_sitter::Node;

use crate::skips::{
    ParseError, comments,
    file::File,
    syntax::{self, MAX_DEPTH},
};

/// A scalar, with the keys that lead to it.
pub struct Leaf<'a> {
    pub keys: Vec<&'a str>,
    pub value: &'a str,
    pub offset: usize,
    pub row: usize,
    /// The row of each of the keys.
    pub key_rows: Vec<usize>,
    /// The rows of the innermost list item that it is in.
    pub item_rows: Range<usize>,
}

impl Leaf<'_> {
    pub fn key(&self) -> &str {
        self.keys.last().copied().unwrap_or_default()
    }

    /// Its own comment, or that of its run of items or of its key.
    pub fn reason(&self, file: &File<'_>) -> String {
        comments::reason(file.lines(), self.row, |row| {
            self.key_rows.last().is_some_and(|&key| row >= key)
        })
    }
}

/// In the order of the text. An alias gives the leaves of its anchor, under its own keys.
pub fn leaves<'a>(file: &File<'a>) -> Result<Vec<Leaf<'a>>, ParseError> {
    let tree = file.parse_strictly(syntax::Grammar::Yaml, "YAML")?;
    let anchored = syntax::descendants(tree.root_node()).filter(|node| node.kind() == "anchor");
    let anchors: HashMap<&str, Node<'_>> =
        anchored.filter_map(|anchor| Some((file.of(anchor).get(1..)?, anchor.parent()?))).collect();
    let unquoted = |node| file.of(node).trim_matches(['"', '\'']);
    let mut found = Vec::new();
    let mut pending = vec![(tree.root_node(), Vec::<Node<'_>>::new(), 0..0, 0)];
    for _ in 0..MAX_NODES {
        let Some((node, mut keys, mut item_rows, depth)) = pending.pop() else { return Ok(found) };
        let below = match node.kind() {
            _ if depth > 4 * MAX_DEPTH => {
                return Err(file.error(syntax::row(node), "it is nested too deeply"));
            }
            "block_mapping_pair" | "flow_pair" => {
                keys.extend(node.child_by_field_name("key"));
                Vec::from_iter(node.child_by_field_name("value"))
            }
            "alias" => {
                Vec::from_iter(file.of(node).get(1..).and_then(|name| anchors.get(name)).copied())
            }
            "plain_scalar" | "double_quote_scalar" | "single_quote_scalar" | "block_scalar" => {
                let text = file.of(node);
                let quote = if node.kind().contains("quote") { 1 } else { 0 };
                let start = if node.kind() == "block_scalar" {
                    text.find('\n').unwrap_or(text.len())
                } else {
                    quote
                };
                found.push(Leaf {
                    keys: keys.iter().map(|&key| unquoted(key)).collect(),
                    key_rows: keys.iter().map(|&key| syntax::row(key)).collect(),
                    value: text.get(start..text.len().saturating_sub(quote)).unwrap_or_default(),
                    offset: node.start_byte() + start,
                    row: syntax::row(node),
                    item_rows,
                });
                continue;
            }
            kind => {
                if kind == "block_sequence_item" {
                    let code = file.of(node).lines().collect::<Vec<_>>();
                    let length = code.iter().rposition(|line| {
                        !line.trim().is_empty() && comments::comment_text(line).is_none()
                    });
                    item_rows = syntax::row(node)..syntax::row(node) + length.unwrap_or(0) + 1;
                }
                syntax::children(node)
            }
        };
        pending.extend(
            below
                .into_iter()
                .rev()
                .map(|child| (child, keys.clone(), item_rows.clone(), depth + 1)),
        );
    }
    Err(file.error(
        0,
        format!("with its aliases filled in, it has more than the limit of {MAX_NODES} parts"),
    ))
}

const MAX_NODES: usize = 2_000_000;

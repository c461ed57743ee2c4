//! The strings in Python's literal lists, sets and dicts.

use tree_sitter::Node;

use crate::{
    recognize::regex,
    skips::{
        comments,
        file::{File, Found, Removal},
        syntax::{self, MAX_DEPTH},
    },
};

/// A string, with the keys of the dicts that it is in.
pub struct Item<'t> {
    pub node: Node<'t>,
    pub text: String,
    pub keys: Vec<(String, Node<'t>)>,
}

/// `None` for anything but a string that is known without running the code.
pub fn string(file: &File<'_>, node: Node<'_>) -> Option<String> {
    match node.kind() {
        "concatenated_string" => {
            syntax::children(node).into_iter().map(|part| string(file, part)).collect()
        }
        "parenthesized_expression" => string(
            file,
            syntax::children(node).into_iter().find(|inner| inner.kind() != node.kind())?,
        ),
        "string" => {
            let is_raw = regex!(r"^[a-zA-Z]?[rR]").is_match(file.of(node));
            let mut text = String::new();
            for part in syntax::children(node) {
                match part.kind() {
                    "interpolation" => return None,
                    "string_content" if is_raw => text += file.of(part),
                    "string_content" => {
                        text += &regex!(r#"\\([\\"'])|\\\n"#).replace_all(file.of(part), "$1")
                    }
                    _ => {}
                }
            }
            Some(text)
        }
        _ => None,
    }
}

pub fn items<'t>(file: &File<'_>, collection: Node<'t>) -> Vec<Item<'t>> {
    let mut found = Vec::new();
    let mut pending = vec![(collection, Vec::new())];
    while let Some((node, mut keys)) = pending.pop() {
        if let Some(text) = string(file, node) {
            found.push(Item { node, text, keys });
            continue;
        }
        let below = match node.kind() {
            "list"
            | "set"
            | "tuple"
            | "dictionary"
            | "parenthesized_expression"
            | "binary_operator"
            | "argument_list" => syntax::children(node),
            "call"
                if matches!(
                    file.field(node, "function"),
                    "set" | "frozenset" | "list" | "tuple"
                ) =>
            {
                Vec::from_iter(node.child_by_field_name("arguments"))
            }
            "pair" if keys.len() < MAX_DEPTH => {
                keys.extend(
                    node.child_by_field_name("key")
                        .map(|key| (string(file, key).unwrap_or_default(), key)),
                );
                Vec::from_iter(node.child_by_field_name("value"))
            }
            _ => Vec::new(),
        };
        pending.extend(below.into_iter().rev().map(|child| (child, keys.clone())));
    }
    found
}

impl Item<'_> {
    /// Gives the entry its reason, and its defect if a comma is missing. `list` is the statement.
    pub fn describe(&self, file: &File<'_>, list: Node<'_>, found: &mut Found) {
        let opening = self.keys.last().map_or(syntax::row(list), |(_, key)| syntax::row(*key));
        let lines = file.lines();
        let own = comments::reason(lines, syntax::row(self.node), |row| row > opening);
        let outer =
            self.keys.iter().rev().map(|(_, key)| syntax::row(*key)).chain([syntax::row(list)]);
        let outer = outer.map(|row| comments::own(lines, row)).find(|comment| !comment.is_empty());
        found.entry.reason = if own.is_empty() { outer.unwrap_or_default() } else { own };
        found.entry.defect = missing_comma(file, self.node)
            .or(self.repeated_key(file))
            .or(found.entry.defect.take());
        if self.node.kind() != "string" {
            found.removal = Removal::ByHand;
        }
    }

    /// Of a key that a dict has twice, Python keeps only the later value.
    fn repeated_key(&self, file: &File<'_>) -> Option<String> {
        self.keys.iter().filter(|(key, _)| !key.is_empty()).find_map(|(key, node)| {
            let pairs = std::iter::successors(
                node.parent()?.next_named_sibling(),
                Node::next_named_sibling,
            );
            let mut later = pairs.filter_map(|pair| pair.child_by_field_name("key"));
            let again = later.find(|other| string(file, *other).as_ref() == Some(key))?;
            let line = syntax::row(again) + 1;
            Some(format!("The key `{key}` stands again on line {line}, which cancels this entry."))
        })
    }
}

/// Python joins neighbouring strings. A long one that is split on purpose has brackets of its own,
/// or breaks after a separator.
pub fn missing_comma(file: &File<'_>, node: Node<'_>) -> Option<String> {
    let is_item =
        node.parent().is_some_and(|parent| matches!(parent.kind(), "list" | "set" | "tuple"));
    let parts = syntax::children(node);
    let [first, second, ..] = parts[..] else { return None };
    let left = string(file, first)?;
    let right = string(file, second)?;
    let runs_on =
        left.ends_with([' ', ':', '|', '=', '/', '-']) || right.starts_with([' ', ':', '|']);
    (node.kind() == "concatenated_string" && is_item && !runs_on).then(|| {
        let line = syntax::row(second) + 1;
        format!(
            "A comma is missing, so `{left}` is joined to `{right}` on line {line}, \
             and neither is skipped."
        )
    })
}

/// Each `name = value` and `name += value`, and each `name.append(value)` or `name.extend(value)`.
pub fn bindings<'a, 't>(file: &File<'a>, root: Node<'t>) -> Vec<(&'a str, Node<'t>, Node<'t>)> {
    let binding = |node: Node<'t>| match node.kind() {
        "assignment" | "augmented_assignment" | "for_statement" => {
            Some((file.field(node, "left"), node.child_by_field_name("right")?, node))
        }
        "call" if matches!(super::callee(file, node), "append" | "extend" | "add" | "update") => {
            Some((
                file.field(node.child_by_field_name("function")?, "object"),
                node.child_by_field_name("arguments")?,
                node,
            ))
        }
        _ => None,
    };
    syntax::descendants(root).filter_map(binding).collect()
}

//! Options that a runner script spells out in its strings.

use tree_sitter::Node;

use super::{Part, literals};
use crate::{
    model::Selector,
    skips::{
        comments,
        file::{File, Found},
        options::{self, Kind},
        syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

fn may_be_in(file: &File<'_>) -> bool {
    options::may_be_in(file.text) && !super::is_test_module(file)
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let code = without_prose(file, root);
    let mut found = options::entries(file, 0, &code, file.text);
    for (name, value, _) in
        literals::bindings(file, root).into_iter().filter(|(_, value, _)| value.kind() == "string")
    {
        let Some(text) =
            syntax::children(value).into_iter().find(|part| part.kind() == "string_content")
        else {
            continue;
        };
        if name.ends_with("gtest_filter") && !file.of(text).starts_with("--") {
            found.extend(Kind::GtestFilter.entries(file, text.start_byte(), file.of(text)));
        }
    }
    found.retain_mut(|one| {
        let line = file.lines()[one.row()];
        let at = tree_sitter::Point::new(
            one.row(),
            line.find(&one.entry.pattern).unwrap_or(line.len() - line.trim_start().len()),
        );
        let Some(node) = root.descendant_for_point_range(at, at) else { return false };
        let Some(scope) = super::runner_scope(file, node) else { return false };
        let list = syntax::ancestors(node)
            .find(|outer| matches!(outer.kind(), "list" | "tuple" | "expression_statement"));
        let opening = list.map_or(one.row(), syntax::row);
        one.entry.scope = scope;
        one.entry.reason = comments::reason(file.lines(), one.row(), |row| row >= opening);
        one.group = format!("{}:{opening}", file.path);
        let joined = syntax::ancestors(node).find(|outer| outer.kind() == "concatenated_string");
        one.entry.defect = joined
            .and_then(|joined| literals::missing_comma(file, joined))
            .or(one.entry.defect.take());
        if !matches!(one.entry.selector, Selector::IdPrefix | Selector::Path) {
            one.entry.pattern = one.entry.pattern.replace(r"\\", r"\");
        }
        true
    });
    found
}

/// The text with comments, docstrings and help blanked, `$` for what f-strings fill in, and the
/// parts of a long string run together.
fn without_prose(file: &File<'_>, root: Node<'_>) -> String {
    let mut code = file.text.to_owned();
    for node in syntax::descendants(root) {
        let is_prose = match node.kind() {
            "comment" => true,
            "expression_statement" => {
                node.named_child(0).is_some_and(|first| first.kind() == "string")
            }
            "keyword_argument" => {
                matches!(file.field(node, "name"), "help" | "description" | "epilog")
            }
            "call" => matches!(
                super::callee(file, node),
                "add_argument" | "print" | "info" | "log" | "warning" | "error"
            ),
            _ => false,
        };
        if is_prose {
            syntax::blank(&mut code, node.byte_range(), ' ');
        } else if node.kind() == "interpolation" && !code[node.byte_range()].trim().is_empty() {
            syntax::blank(&mut code, node.byte_range(), '$');
        } else if node.kind() == "concatenated_string"
            && literals::missing_comma(file, node).is_none()
        {
            for pair in syntax::children(node).windows(2) {
                let opening =
                    pair[1].named_child(0).map_or(pair[1].start_byte(), |quote| quote.end_byte());
                syntax::blank(&mut code, pair[0].end_byte().saturating_sub(1)..opening, ' ');
            }
        }
    }
    code
}

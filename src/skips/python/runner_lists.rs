//! A runner's named lists, such as `TEST_TO_IGNORE` and `ROCM_BLOCKLIST`. What a list means is told
//! by the option that its value ends up in.

use tree_sitter::Node;

use super::{Part, literals};
use crate::{
    model::Selector,
    recognize::{Targets, regex},
    skips::{
        file::{File, Found},
        guards,
        options::{self, Kind},
        syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

fn may_be_in(file: &File<'_>) -> bool {
    regex!(r"(?m)^\s*(ROCM_BLOCKLIST|EXCLUDED_TEST_MODULES)\b").is_match(file.text)
        || (options::may_be_in(file.text) && !super::is_test_module(file))
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let bindings = literals::bindings(file, root);
    let mut found = Vec::new();
    for &(name, value, statement) in &bindings {
        let is_list = regex!(
            r"(?i)^\w*(exclu|ignore|skip|block|disable|deselect|deny|blacklist|known_fail)\w*$"
        )
        .is_match(name);
        if !is_list || statement.kind() == "for_statement" || guards::is_for_other_hardware(name) {
            continue;
        }
        let items = literals::items(file, value);
        let is_modules = regex!(r"(?i)^(rocm_blocklist|excluded_test_modules)$").is_match(name);
        let used =
            if items.is_empty() || is_modules { None } else { use_of(file, root, &bindings, name) };
        let Some(mut scope) =
            super::runner_scope(file, statement).filter(|_| is_modules || used.is_some())
        else {
            continue;
        };
        guards::narrow(&mut scope, name, true, file.targets);
        for item in items.iter().filter(|item| regex!(r"^[^-:| ]").is_match(&item.text)) {
            let row = syntax::row(item.node);
            let entries = match used {
                None => vec![file.found(row, "module-blocklist", Selector::Module, &item.text)],
                Some(Kind::Keywords) if item.text.contains("not ") => {
                    Kind::Keywords.entries(file, item.node.start_byte(), &item.text)
                }
                Some(Kind::GtestFilter) => item
                    .text
                    .split(':')
                    .map(|part| Kind::GtestFilter.found(file, row, part))
                    .collect(),
                Some(kind) => vec![kind.found(file, row, &item.text)],
            };
            for mut one in entries {
                one.entry.scope = scope.clone();
                for (key, _) in &item.keys {
                    guards::narrow(&mut one.entry.scope, key, true, file.targets);
                    if key.starts_with("gfx") && !is_family_name(key, file.targets) {
                        one.entry.defect =
                            Some(format!("The key `{key}` is the name of no family or chip."));
                    }
                }
                item.describe(file, statement, &mut one);
                found.push(one);
            }
        }
    }
    found
}

/// Such a key must equal the name that the job goes by, so `gfx94` or `gfx94x` is none.
fn is_family_name(key: &str, targets: &Targets) -> bool {
    let start = key.split('-').next().unwrap_or_default();
    targets.find(start).iter().any(|target| target.as_str() == start)
}

/// Follows the list through the variables that are made from it, nearest first.
fn use_of(
    file: &File<'_>,
    root: Node<'_>,
    bindings: &[(&str, Node<'_>, Node<'_>)],
    list: &str,
) -> Option<Kind> {
    let identifiers: Vec<Node<'_>> =
        syntax::descendants(root).filter(|node| node.kind() == "identifier").collect();
    let mut names = vec![list];
    for step in 0..syntax::MAX_DEPTH {
        let name = *names.get(step)?;
        let uses: Vec<Node<'_>> =
            identifiers.iter().copied().filter(|node| file.of(*node) == name).collect();
        if let Some(kind) = uses.iter().find_map(|&node| option_of(file, node)) {
            return Some(kind);
        }
        for (other, value, _) in bindings {
            if !names.contains(other)
                && uses.iter().any(|node| value.byte_range().contains(&node.start_byte()))
            {
                names.push(other);
            }
        }
    }
    None
}

/// The option in the same string, in the argument before, or in the name that is assigned to.
fn option_of(file: &File<'_>, node: Node<'_>) -> Option<Kind> {
    let last_option = |text: &str| {
        let options = regex!(r#"(?:^|["'\s])(--?[A-Za-z][\w-]*)(?:=|["'\s]|$)|(?i)(gtest_filter|JAX_EXCLUDE_TEST_TARGETS)"#).captures_iter(text);
        let last = options.last()?;
        match last.get(2) {
            Some(name) => Kind::of(&name.as_str().to_uppercase(), ""),
            None => Kind::of(&last[1], file.text),
        }
    };
    let mut inner = node;
    for outer in syntax::ancestors(node) {
        let before = match outer.kind() {
            "string" | "binary_operator" => file.text.get(outer.start_byte()..inner.start_byte()),
            "list" | "tuple" => inner
                .prev_named_sibling()
                .map(|previous| file.of(previous))
                .filter(|text| regex!(r#"^["'][\w-]+["']$"#).is_match(text)),
            "assignment" | "augmented_assignment" => Some(file.field(outer, "left")),
            "list_comprehension" | "generator_expression" => Some(file.field(outer, "body")),
            "block" | "module" => return None,
            _ => None,
        };
        if let Some(kind) = before.and_then(last_option) {
            return Some(kind);
        }
        inner = outer;
    }
    None
}

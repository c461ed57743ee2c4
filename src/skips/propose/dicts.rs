//! A new entry in a Python dict of lists. The keys that it has are used, since a second key of the
//! same name would cancel the first.

use tree_sitter::Node;

use super::{
    drafts::Draft,
    wish::{Place, Wish, family_prefix, job_family, quoted},
};
use crate::{
    model::LineEdit,
    skips::{
        file::{File, Found},
        python::literals,
        syntax,
    },
};

const INDENT: &str = "    ";

/// For each dict that holds such entries.
pub fn edits(
    file: &File<'_>,
    found: &[Found],
    mechanism: &str,
    draft: &Draft,
    wish: &Wish<'_>,
    place: Place<'_>,
) -> Vec<Vec<LineEdit>> {
    let Some((keys, item)) = keys_and_item(mechanism, draft, wish, place) else {
        return Vec::new();
    };
    let parsed = file.has_ending(&["py"]).then(|| file.parse(file.text, syntax::Grammar::Python));
    let Some(Ok(tree)) = parsed else { return Vec::new() };
    let holds_such_entries = |dict: Node<'_>| {
        let rows = syntax::rows_of(dict);
        found.iter().any(|one| one.entry.mechanism == mechanism && rows.contains(&one.row()))
    };
    let bindings = literals::bindings(file, tree.root_node()).into_iter();
    let dicts = bindings.filter(|&(name, value, _)| {
        value.kind() == "dictionary" && (name == "skip_tests" || holds_such_entries(value))
    });
    let ways = |(_, dict, _)| {
        let (collection, missing) = deepest(file, dict, &keys);
        Vec::from_iter(add(file, collection, missing, &item, wish.note))
    };
    dicts.map(ways).collect()
}

fn keys_and_item(
    mechanism: &str,
    draft: &Draft,
    wish: &Wish<'_>,
    place: Place<'_>,
) -> Option<([String; 2], String)> {
    let item = quoted(&draft.pattern);
    let common = || "common".to_owned();
    Some(match mechanism {
        "therock-pytorch" => {
            let section = place.target.map_or_else(common, |target| target.stem().to_owned());
            ([section, wish.module().to_owned()], item)
        }
        "therock-jax" => {
            let section = place.target.map_or_else(common, family_prefix);
            ([section, "keywords".to_owned()], format!("{{\"deny\": {item}}}"))
        }
        "gtest-filter" | "ctest-exclude-regex" => {
            ([job_family(place.target?), place.os.as_str().to_owned()], item)
        }
        _ => return None,
    })
}

/// The innermost collection that the keys lead to, and the keys that it lacks.
fn deepest<'t, 'k>(
    file: &File<'_>,
    dict: Node<'t>,
    keys: &'k [String],
) -> (Node<'t>, &'k [String]) {
    let Some((key, rest)) = keys.split_first() else { return (dict, keys) };
    let has_key = |pair: &Node<'_>| {
        let own = pair.child_by_field_name("key").and_then(|own| literals::string(file, own));
        own.as_ref() == Some(key)
    };
    let pair = syntax::children(dict).into_iter().rfind(has_key);
    match pair.and_then(|pair| pair.child_by_field_name("value")) {
        Some(inner) => deepest(file, inner, rest),
        None => (dict, keys),
    }
}

/// At the end of the collection, under the missing keys.
fn add(
    file: &File<'_>,
    collection: Node<'_>,
    missing: &[String],
    item: &str,
    note: &str,
) -> Option<LineEdit> {
    let closing = collection.child(collection.child_count().checked_sub(1)?)?;
    let closing_row = syntax::row(closing);
    let closing_line = *file.lines().get(closing_row)?;
    let (before, after) = closing_line.split_at_checked(closing.start_position().column)?;
    let indent = &closing_line[..closing_line.len() - closing_line.trim_start().len()];

    let last = syntax::children(collection).pop();
    let lacks_comma = |last: &Node<'_>| !file.text[last.end_byte()..].trim_start().starts_with(',');
    let comma_at = last.filter(lacks_comma).map(|last| last.end_position());
    let first_row = comma_at.map_or(closing_row, |at| at.row);
    let mut lines =
        Vec::from_iter(file.lines()[first_row..closing_row].iter().map(|&line| line.to_owned()));
    lines.extend((!before.trim().is_empty()).then(|| before.to_owned()));
    if let Some(at) = comma_at {
        lines.first_mut()?.insert(at.column, ',');
    }
    lines.extend(
        nested(missing, item, note).into_iter().map(|line| format!("{indent}{INDENT}{line}")),
    );
    lines.push(format!("{indent}{after}"));
    Some(LineEdit { rows: first_row..closing_row + 1, lines })
}

/// The item in a list, in as many dicts as it takes to have these keys.
fn nested(keys: &[String], item: &str, note: &str) -> Vec<String> {
    let Some((key, rest)) = keys.split_first() else {
        return vec![format!("# {note}"), format!("{item},")];
    };
    let (opening, closing) = if rest.is_empty() { ("[", "],") } else { ("{", "},") };
    let inner = nested(rest, item, note).into_iter().map(|line| format!("{INDENT}{line}"));
    [format!("{}: {opening}", quoted(key))]
        .into_iter()
        .chain(inner)
        .chain([closing.to_owned()])
        .collect()
}

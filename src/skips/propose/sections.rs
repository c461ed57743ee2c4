//! A new entry for a target that a library's list has no section for yet.

use super::{
    drafts::Draft,
    wish::{Place, Wish, quoted},
};
use crate::{
    model::{LineEdit, Os},
    recognize::regex,
    skips::file::File,
};

pub fn edit(
    file: &File<'_>,
    mechanism: &str,
    draft: &Draft,
    wish: &Wish<'_>,
    place: Place<'_>,
) -> Option<LineEdit> {
    match mechanism {
        "test-categories" => test_categories(file, &draft.pattern, wish.note, place),
        "hip-tests-disabled" => hip_tests_disabled(file, &draft.pattern, wish.note, place),
        "hip-tests-config" => hip_tests_config(file, &draft.pattern, wish.note, place),
        _ => None,
    }
}

fn inserted_at(row: usize, lines: Vec<String>) -> LineEdit {
    LineEdit { rows: row..row, lines }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn test_categories(
    file: &File<'_>,
    pattern: &str,
    note: &str,
    place: Place<'_>,
) -> Option<LineEdit> {
    let target = place.target?;
    let on_windows = if place.os == Os::Windows { "_windows" } else { "" };
    // The runner takes the one block that fits best, so a new one would cancel a wider one.
    let blocks = regex!(r"(?m)^ +exclude_gpu_(gfx[0-9a-fX]+)(_\w+|):").captures_iter(file.text);
    let mut named =
        blocks.filter(|block| block[2].is_empty() || block[2].ends_with(place.os.as_str()));
    if named.any(|block| {
        file.targets.find(&block[1]).iter().any(|own| file.targets.overlap(own, target))
    }) {
        return None;
    }
    let lines = file.lines();
    let heading = lines.iter().position(|line| line.trim_end() == "exclude_gpu:");
    let first_block = heading.and_then(|row| {
        lines[row + 1..].iter().find(|line| line.trim_start().starts_with("exclude_gpu_"))
    });
    let step = first_block.map_or("  ", |line| indent_of(line));
    let tiers = regex!(r"(?m)^ +(quick|standard|comprehensive|full):").captures_iter(file.text);
    let labels = tiers.map(|tier| tier[1].to_owned()).chain([format!("ex_gpu_{target}")]);

    let mut block = Vec::from_iter(heading.is_none().then(|| "exclude_gpu:".to_owned()));
    block.push(format!("{step}exclude_gpu_{target}{on_windows}:"));
    block.push(format!("{step}{step}test_patterns:"));
    block.push(format!("{step}{step}{step}# {note}"));
    block.push(format!("{step}{step}{step}- {}", quoted(pattern)));
    block.push(format!("{step}{step}labels:"));
    block.extend(labels.map(|label| format!("{step}{step}{step}- {}", quoted(&label))));
    Some(inserted_at(heading.map_or(lines.len(), |row| row + 1), block))
}

/// Only a file that goes through the preprocessor can name a chip.
fn hip_tests_disabled(
    file: &File<'_>,
    name: &str,
    note: &str,
    place: Place<'_>,
) -> Option<LineEdit> {
    let lines = file.lines();
    let last_directive = lines.iter().rposition(|line| line.trim_start().starts_with("#endif"))?;
    let indent = indent_of(lines.get(last_directive + 1)?);
    let mut chips = file.targets.with_relatives(place.target?);
    chips.retain(|chip| {
        !chip.is_family()
            && (Some(chip) == place.target || place.target.is_some_and(|own| own.is_family()))
    });
    let conditions = Vec::from_iter(chips.iter().map(|chip| format!("defined {chip}")));
    let block = vec![
        format!("#if {}", conditions.join(" || ")),
        format!("{indent}{},", quoted(&format!("=== {note} ==="))),
        format!("{indent}{},", quoted(name)),
        "#endif".to_owned(),
    ];
    // Each item above it ends in a comma, so it goes before the last item, which has none.
    lines[last_directive + 1].contains('"').then(|| inserted_at(last_directive + 1, block))
}

/// The test must have an entry of its own, which says at which levels it runs.
fn hip_tests_config(file: &File<'_>, name: &str, note: &str, place: Place<'_>) -> Option<LineEdit> {
    let lines = file.lines();
    let key = format!("{}:", name.split(" - ").next()?);
    let row = lines.iter().position(|line| line.trim_start().starts_with(&key))?;
    let indent = indent_of(lines[row]);
    let platform = place.target.map_or(format!("amd_{}", place.os.as_str()), ToString::to_string);
    let own_rows =
        (row + 1..lines.len()).take_while(|&row| indent_of(lines[row]).len() > indent.len());
    let own_rows = Vec::from_iter(own_rows);
    if let Some(&row) =
        own_rows.iter().find(|&&row| lines[row].trim_start().starts_with("disabled: ["))
    {
        let separator = if lines[row].contains("[]") { "" } else { ", " };
        let line = lines[row].replacen('[', &format!("[{platform}{separator}"), 1);
        return Some(LineEdit { rows: row..row + 1, lines: vec![line] });
    }
    let inner =
        own_rows.first().map_or(format!("{indent}  "), |&row| indent_of(lines[row]).to_owned());
    let entry = [format!("{inner}# {note}"), format!("{inner}disabled: [{platform}]")];
    // `Name: *level` is short for a mapping that merges the level in.
    let Some(level) = lines[row].trim_start()[key.len()..].trim().strip_prefix('*') else {
        return Some(inserted_at(own_rows.last().unwrap_or(&row) + 1, entry.into()));
    };
    let head = [format!("{indent}{key}"), format!("{inner}<<: *{level}")];
    Some(LineEdit { rows: row..row + 1, lines: [head, entry].concat() })
}

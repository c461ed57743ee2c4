//! IREE's JSON files, one for each target, with the tests that are skipped or expected to fail there.

use crate::{
    model::{Selector, Target},
    recognize::regex,
    skips::{
        ParseError, Reader,
        file::{File, Found},
        meaning,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

fn accepts(file: &File<'_>) -> bool {
    let is_for_amd = regex!(r#""--[\w-]+=(hip|rocm|amdgpu)"|"--iree-(hip|rocm)-"#);
    file.has_ending(&["json"])
        && regex!(r#""skip_(compile|run)_tests"\s*:"#).is_match(file.text)
        && is_for_amd.is_match(file.text)
}

/// The files have comments, which JSON itself does not allow.
fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let targets = targets_of(file);
    let mut found = Vec::new();
    let mut mechanism = None;
    let mut comment: Vec<&str> = Vec::new();
    let mut is_comment_used = false;
    let tokens = regex!(r#""(\w+)"\s*:\s*\[|"((?:[^"\\\n]|\\.)*)"|//(.*)|\n\s*\n|\]"#);
    for token in tokens.captures_iter(file.text) {
        if let Some(text) = token.get(3) {
            if std::mem::take(&mut is_comment_used) {
                comment.clear();
            }
            comment.push(text.as_str().trim());
        } else if let Some(name) = token.get(2) {
            let Some(mechanism) = mechanism else { continue };
            let row = file.row_at(name.start());
            let mut one = file.found(row, mechanism, Selector::TestFolder, name.as_str());
            one.entry.scope.targets.clone_from(&targets);
            one.entry.reason = comment.join(" ");
            is_comment_used = true;
            found.push(one);
        } else {
            comment.clear();
            if !token[0].starts_with('\n') {
                mechanism = token.get(1).and_then(|key| mechanism_of(key.as_str()));
            }
        }
    }
    match mechanism {
        Some(_) => Err(file.error(file.lines().len().saturating_sub(1), "a list is not closed")),
        None => Ok(found),
    }
}

fn mechanism_of(key: &str) -> Option<&'static str> {
    match key {
        "skip_compile_tests" | "skip_run_tests" => Some("iree-skip"),
        "expected_compile_failures" | "expected_run_failures" => Some("iree-expected-failure"),
        _ => None,
    }
}

/// What it compiles for, or else what its name says, such as `rdna4`.
fn targets_of(file: &File<'_>) -> Vec<Target> {
    let flag = regex!(r"--iree-(?:hip|rocm)-target(?:-chip)?=(\w+)").captures(file.text);
    let in_flag = flag.iter().map(|parts| parts.extract::<1>().1[0]);
    let words = in_flag.chain(file.name().split(['_', '-', '.']));
    let mut named = words.map(|word| meaning::chips_named(word, file.targets));
    file.targets.folded(&named.find(|chips| !chips.is_empty()).unwrap_or_default())
}

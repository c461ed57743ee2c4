//! Entries that name a file or a test which the repository lacks.

use super::{file::Found, tree::Tree};
use crate::{
    model::{Selector, SkipEntry, TestName},
    recognize::regex,
};

/// Says nothing unless most of the list's files are here: the tests may be another repository's.
pub fn mark_missing(tree: &Tree, found: &mut [Found]) {
    for selector in [Selector::IdPrefix, Selector::Path, Selector::Module] {
        let mut entries: Vec<&mut SkipEntry> = found
            .iter_mut()
            .map(|found| &mut found.entry)
            .filter(|entry| entry.selector == selector && entry.defect.is_none())
            .collect();
        if !tree.is_whole || entries.is_empty() {
            continue;
        }
        let ending = if selector == Selector::Module { ".py" } else { "" };
        let path_of = |entry: &SkipEntry| {
            format!(
                "{}{ending}",
                TestName::as_written(&entry.pattern).file.trim_start_matches("./")
            )
        };
        let files: Vec<Vec<&str>> =
            entries.iter().map(|entry| files_at(tree, &path_of(entry))).collect();
        if files.iter().filter(|files| !files.is_empty()).count() * 2 <= files.len() {
            continue;
        }
        for (entry, files) in entries.iter_mut().zip(files) {
            let path = path_of(entry);
            let name = TestName::as_written(&entry.pattern).name;
            entry.missing = match files[..] {
                [] if path.ends_with(".py") => Some(format!("The repository has no file {path}.")),
                [file] if !name.is_empty() => tree
                    .text(file)
                    .filter(|text| !may_define(text, &name))
                    .map(|_| format!("{file} defines no `{name}`.")),
                _ => None,
            };
        }
    }
}

/// The runner may work in any folder, or in the one above the checkout.
fn files_at<'a>(tree: &'a Tree, path: &str) -> Vec<&'a str> {
    let from_above = path.split_once('/').map(|(_, rest)| rest).filter(|rest| rest.contains('/'));
    let inside = format!("/{path}");
    let folder = format!("{}/", path.trim_end_matches('/'));
    let fits = |file: &&str| {
        *file == path
            || Some(*file) == from_above
            || file.ends_with(&inside)
            || file.starts_with(&folder)
    };
    tree.texts.keys().map(String::as_str).filter(fits).collect()
}

/// Errs towards yes: names are generated, and tests are inherited.
fn may_define(source: &str, name: &str) -> bool {
    let bare = name.split('[').next().unwrap_or_default();
    let (class, leaf) = bare
        .rsplit_once("::")
        .map_or((None, bare), |(class, leaf)| (class.rsplit("::").next(), leaf));
    let is_related = |defined: &str, named: &str| {
        defined.starts_with(named) || (defined.len() > 4 && named.starts_with(defined))
    };
    let mut definitions =
        regex!(r"(?m)^([ \t]*)(?:async )?(def|class) (\w+)(\([^)]*\))?").captures_iter(source);
    if regex!(r"setattr\(|globals\(\)|copy_tests|import \*").is_match(source) {
        return true;
    }
    let Some(class) = class else {
        return definitions.any(|parts| parts[1].is_empty() && is_related(&parts[3], leaf));
    };
    let all: Vec<_> = definitions.collect();
    let Some(own) = all.iter().find(|parts| &parts[2] == "class" && class.starts_with(&parts[3]))
    else {
        return source.contains(class);
    };
    let inherits =
        own.get(4).is_some_and(|bases| !regex!(r"^\([\w.]*TestCase\)$").is_match(bases.as_str()));
    inherits || all.iter().any(|parts| &parts[2] == "def" && is_related(&parts[3], leaf))
}

//! Which test files the entries of a list are about.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use crate::model::{Selector, TestName};

/// The one test file or gtest suite that a list's entry is about, without its folders.
pub fn named_file<'a>(selector: &Selector, pattern: &'a str) -> Option<&'a str> {
    let path = match selector {
        Selector::IdPrefix | Selector::Path => pattern.split("::").next()?,
        Selector::GtestGlob => pattern.split('.').next()?,
        Selector::CtestRegex => "ctest",
        _ => return None,
    };
    path.rsplit('/').next()
}

/// The leading folders to drop so that most of a list's paths name a known test file.
///
/// One prefix serves all of a mechanism's entries, so a typing error in one is not papered over.
pub fn infer_prefix<'a>(
    list: &'a str,
    entries: impl IntoIterator<Item = (&'a Selector, &'a str)>,
    files: &BTreeSet<&str>,
) -> String {
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    for (selector, pattern) in entries {
        let path = match selector {
            Selector::IdPrefix | Selector::Path | Selector::PathGlob => {
                pattern.split("::").next().unwrap_or_default()
            }
            Selector::Functions(_) => list,
            Selector::Callers { files } => files.keys().next().map_or(list, String::as_str),
            _ => continue,
        };
        let path = path.split(['*', '?', '[']).next().unwrap_or_default();
        let folder_ends = path.trim_end_matches('/').match_indices('/').map(|(at, _)| at + 1);
        for end in [0].into_iter().chain(folder_ends) {
            let rest = TestName::canonical_file(&path[end..]);
            if files.range(rest.as_str()..).next().is_some_and(|file| file.starts_with(&rest)) {
                *votes.entry(&path[..end]).or_default() += 1;
            }
        }
    }
    let best = votes.into_iter().max_by_key(|&(prefix, votes)| (votes, Reverse(prefix.len())));
    best.map(|(prefix, _)| prefix.to_owned()).unwrap_or_default()
}

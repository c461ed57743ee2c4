//! Source files to skips, and skips to the tests that they cover. Pure; nothing scanned is run.

mod bazel_tags;
mod comments;
mod file;
mod formats;
mod gtest_skips;
mod guards;
mod keywords;
mod listed_paths;
mod matching;
mod meaning;
mod options;
mod patching;
pub mod propose;
mod python;
mod reach;
mod redundancy;
mod relevance;
mod removal;
mod sharding;
mod source_check;
mod syntax;
mod tree;
pub mod trial;

use rayon::prelude::*;

pub use self::{
    file::ParseError,
    formats::disabled_tests::of_issue,
    listed_paths::{infer_prefix, named_file},
    matching::Matcher,
    patching::patch,
    relevance::{Relevance, context_of, is_for_other_hardware, is_worth_keeping, relevance},
    tree::Tree,
};
use self::{
    file::{File, Found},
    meaning::Library,
};
use crate::{
    model::{Predicates, Reading, SkipEntry},
    recognize::{Targets, regex},
};

/// Raise it when a scan would give something else, so that every branch is read again.
pub const VERSION: u32 = 2;

/// A kind of file that can hold skips.
struct Reader {
    accepts: fn(&File<'_>) -> bool,
    read: fn(&File<'_>) -> Result<Vec<Found>, ParseError>,
    /// The build or another service reads it, so that no workflow has to name it.
    is_implied: bool,
}

/// The first that accepts a file reads it.
const READERS: &[Reader] = &[
    formats::disabled_tests::READER,
    formats::hip_disabled_tests::READER,
    formats::iree_configs::READER,
    gtest_skips::READER,
    bazel_tags::READER,
    formats::test_categories::READER,
    formats::known_bugs::READER,
    formats::hip_test_configs::READER,
    formats::workflow::READER,
    python::READER,
    formats::pytest_toml::READER,
    formats::shell::READER,
    formats::pytest_ini::READER,
    formats::bazel_targets::READER,
];

pub struct List {
    pub path: String,
    pub entries: Result<Vec<SkipEntry>, String>,
    pub reading: Reading,
}

pub struct Lists {
    pub lists: Vec<List>,
    /// The names of the files that its workflows reach or speak of, which may be another repository's.
    pub named_files: Vec<String>,
}

/// Whether any reader takes such a file, whatever it holds.
pub fn is_list(tree: &Tree, path: &str) -> bool {
    let (targets, predicates) = (Targets::default(), Predicates::default());
    let library = Library::new(tree, &targets, &predicates);
    let Some(Ok(text)) = tree.texts.get(path) else { return false };
    let file = File::new(path, text, &library);
    regex!(r"\.(py|cc|cpp|sh|bash|ya?ml|ini|cfg|toml)$").is_match(path)
        || READERS.iter().any(|reader| (reader.accepts)(&file))
}

/// What a file holds.
struct Held<'a> {
    file: File<'a>,
    found: Vec<Found>,
    /// Its skips work only if a workflow leads to it.
    needs_workflow: bool,
}

/// The wanted files that hold skips, or that may hold some and cannot be read.
pub fn scan(
    tree: &Tree,
    targets: &Targets,
    predicates: &Predicates,
    is_wanted: impl Fn(&str) -> bool,
) -> Lists {
    let library = Library::new(tree, targets, predicates);
    let wanted = Vec::from_iter(tree.paths().filter(|path| is_wanted(path)));
    let read_all = || wanted.par_iter().map(|&path| (path, read(path, &library))).collect();
    let (files, reach): (Vec<_>, _) = rayon::join(read_all, || reach::Reach::of(tree));

    let mut held = Vec::new();
    let mut lists = Vec::new();
    for (path, result) in files {
        match result {
            Ok(one) => held.extend(one),
            Err(problem) => lists.push(List {
                path: path.to_owned(),
                entries: Err(problem),
                reading: Reading::Unknown,
            }),
        }
    }
    mark_redundant(&mut held, targets);
    lists.extend(held.into_iter().map(|Held { file, found, needs_workflow }| List {
        path: file.path.to_owned(),
        entries: Ok(found.into_iter().map(|found| finish(&file, found)).collect()),
        reading: if needs_workflow { reach.reading(file.path) } else { Reading::Unknown },
    }));
    lists.sort_by(|a, b| a.path.cmp(&b.path));
    Lists { lists, named_files: reach.named_files() }
}

/// `None` for a file with no skip.
fn read<'a>(path: &'a str, library: &'a Library<'a>) -> Result<Option<Held<'a>>, String> {
    let Some(text) = library.tree.texts.get(path) else { return Ok(None) };
    let file = File::new(path, text.as_ref().map_err(String::clone)?, library);
    let Some(reader) = READERS.iter().find(|reader| (reader.accepts)(&file)) else {
        return Ok(None);
    };
    let mut found = (reader.read)(&file).map_err(|error| error.to_string())?;
    sharding::drop_run_elsewhere(&file, &mut found);
    found.sort_by_key(|found| found.entry.line);
    source_check::mark_missing(file.tree, &mut found);
    let needs_workflow =
        !reader.is_implied && found.iter().any(|found| !found.entry.selector.is_in_tests());
    Ok((!found.is_empty()).then_some(Held { file, found, needs_workflow }))
}

fn mark_redundant(held: &mut [Held<'_>], targets: &Targets) {
    let all =
        held.iter_mut().flat_map(|one| one.found.iter_mut().map(|found| (one.file.path, found)));
    redundancy::mark(all.collect(), targets);
}

/// Reads one file with nothing known of its repository. `None` if it cannot be read.
fn read_alone<T>(
    path: &str,
    text: &str,
    targets: &Targets,
    then: impl FnOnce(&File<'_>, Vec<Found>) -> Option<T>,
) -> Option<T> {
    let (tree, predicates) = (Tree::of_file(path, text), Predicates::default());
    let library = Library::new(&tree, targets, &predicates);
    let found = read(path, &library).ok()?.map(|held| held.found).unwrap_or_default();
    then(&File::new(path, tree.text(path)?, &library), found)
}

fn finish(file: &File<'_>, found: Found) -> SkipEntry {
    let edit = removal::edit(file, &found);
    let removal = edit.as_ref().and_then(|edit| patching::hunk(file.original_lines()?, edit));
    SkipEntry {
        excerpt: file.excerpt(found.row()),
        removal_edit: edit.filter(|_| removal.is_some()),
        removal,
        ..found.entry
    }
}

#[cfg(test)]
mod tests;

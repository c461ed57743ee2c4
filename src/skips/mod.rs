//! Source files to skips, and skips to the tests that they cover. Pure; nothing scanned is run.

mod comments;
mod file;
mod formats;
mod guards;
mod keywords;
mod matching;
mod options;
pub mod propose;
mod python;
mod reach;
mod redundancy;
mod removal;
mod source_check;
mod syntax;

use self::file::{File, Found};
pub use self::{
    file::{ParseError, Tree},
    formats::disabled_tests::of_issue,
    matching::{Matcher, infer_prefix},
    removal::patch,
};
use crate::{
    model::{Reading, SkipEntry},
    recognize::{Targets, regex},
};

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

/// Whether a file of a repository is worth loading: it may hold skips, or lead to a list.
pub fn is_relevant(path: &str, bytes: u64) -> bool {
    let name = file::name_of(path);
    let is_small = bytes <= 256 << 10;
    regex!(r"\.(py|sh|bash|ini|cfg)$|^pyproject\.toml$|^config_|disabled.*\.json$").is_match(name)
        || regex!(
            r"(^|/)\.github/.*\.ya?ml$|(test_categories|known_bugs)[^/]*\.ya?ml$|config/.*\.ya?ml$"
        )
        .is_match(path)
        || (is_small
            && (!name.contains('.') || regex!(r"\.(txt|toml|bazelrc|bat|ps1|mk)$").is_match(name)))
}

/// Whether any reader takes such a file, whatever it holds.
pub fn is_list(tree: &Tree, path: &str) -> bool {
    let targets = Targets::default();
    let Some(Ok(text)) = tree.texts.get(path) else { return false };
    let file = File::new(path, text, tree, &targets);
    regex!(r"\.(py|sh|bash|ya?ml|ini|cfg|toml)$").is_match(path)
        || READERS.iter().any(|reader| (reader.accepts)(&file))
}

/// The wanted files that hold skips, or that may hold some and cannot be read.
pub fn scan(tree: &Tree, targets: &Targets, is_wanted: impl Fn(&str) -> bool) -> Lists {
    let reach = reach::Reach::of(tree);
    let mut read = Vec::new();
    let mut lists = Vec::new();
    for (path, text) in tree.texts.iter().filter(|(path, _)| is_wanted(path)) {
        let unreadable = |problem: String| List {
            path: path.clone(),
            entries: Err(problem),
            reading: Reading::Unknown,
        };
        let file = match text {
            Ok(text) => File::new(path, text, tree, targets),
            Err(problem) => {
                lists.push(unreadable(problem.clone()));
                continue;
            }
        };
        let Some(reader) = READERS.iter().find(|reader| (reader.accepts)(&file)) else { continue };
        match (reader.read)(&file) {
            Ok(found) if found.is_empty() => {}
            Ok(mut found) => {
                found.sort_by_key(|found| found.entry.line);
                let is_listed = !reader.is_implied
                    && found.iter().any(|found| !found.entry.selector.is_in_tests());
                let reading = if is_listed { reach.reading(path) } else { Reading::Unknown };
                source_check::mark_missing(tree, &mut found);
                read.push((file, found, reading));
            }
            Err(error) => lists.push(unreadable(error.to_string())),
        }
    }
    redundancy::mark(
        read.iter_mut()
            .flat_map(|(file, found, _)| found.iter_mut().map(|one| (file.path, one)))
            .collect(),
        targets,
    );
    lists.extend(read.into_iter().map(|(file, found, reading)| List {
        path: file.path.to_owned(),
        entries: Ok(found.into_iter().map(|found| finish(&file, found)).collect()),
        reading,
    }));
    lists.sort_by(|a, b| a.path.cmp(&b.path));
    Lists { lists, named_files: reach.named_files() }
}

fn finish(file: &File<'_>, found: Found) -> SkipEntry {
    SkipEntry {
        excerpt: file.excerpt(found.row()),
        removal: removal::hunk(file, &found),
        ..found.entry
    }
}

/// Whether a file's name says that it is for other hardware, such as `run_pytest_cuda.sh`. A test
/// file's name says no such thing: ROCm's devices are called `cuda` there.
pub fn is_for_other_hardware(path: &str) -> bool {
    !path.ends_with(".py")
        && guards::is_for_other_hardware(file::name_of(path))
        && !regex!(r"(?i)rocm").is_match(path)
}

#[cfg(test)]
mod tests;

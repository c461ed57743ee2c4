//! Which tests a skip covers, by the rules of its own mechanism.

use std::collections::BTreeMap;

use crate::model::{Mechanism, TestName};

pub enum Matcher {
    /// Every test whose id starts so, with no regard to word boundaries.
    IdPrefix(TestName),
    /// A whole file or folder.
    Path(String),
}

impl Matcher {
    /// `prefix` is what the list's paths have in front of the paths in reports, such as `jax/`.
    pub fn new(mechanism: Mechanism, pattern: &str, prefix: &str) -> Self {
        let pattern = pattern.strip_prefix(prefix).unwrap_or(pattern);
        match mechanism {
            Mechanism::PytestDeselect => Self::IdPrefix(TestName::from_node_id(pattern)),
            Mechanism::PytestIgnore => {
                Self::Path(TestName::canonical_file(pattern).trim_end_matches('/').to_owned())
            }
        }
    }

    /// Whether any test of this file can be covered.
    pub fn reaches(&self, file: &str) -> bool {
        match self {
            Self::IdPrefix(start) if start.name.is_empty() => file.starts_with(&start.file),
            Self::IdPrefix(start) => file == start.file,
            Self::Path(path) => {
                file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
        }
    }

    /// Whether a test of a file that it [reaches](Self::reaches) is covered.
    pub fn covers(&self, name: &str) -> bool {
        match self {
            // Deselecting happens after the import, so it cannot hide an import error.
            Self::IdPrefix(start) => !name.is_empty() && name.starts_with(&start.name),
            Self::Path(_) => true,
        }
    }
}

/// The leading folders to drop so that most of a list's patterns name a known test file.
///
/// One prefix serves all of a mechanism's entries, so a typing error in one is not papered over.
pub fn infer_prefix<'a>(
    mechanism: Mechanism,
    patterns: impl IntoIterator<Item = &'a str>,
    files: &[&str],
) -> String {
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    let mut paths: BTreeMap<&str, usize> = BTreeMap::new();
    for pattern in patterns {
        *paths.entry(pattern.split("::").next().unwrap_or_default()).or_default() += 1;
    }
    for (path, entries) in paths {
        let folder_ends = path.trim_end_matches('/').match_indices('/').map(|(at, _)| at + 1);
        for prefix in [0].into_iter().chain(folder_ends).map(|end| &path[..end]) {
            let matcher = Matcher::new(mechanism, path, prefix);
            if files.iter().any(|file| matcher.reaches(file)) {
                *votes.entry(prefix).or_default() += entries;
            }
        }
    }
    let best =
        votes.into_iter().max_by_key(|&(prefix, votes)| (votes, std::cmp::Reverse(prefix.len())));
    best.map(|(prefix, _)| prefix.to_owned()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(mechanism: Mechanism, pattern: &str, node_id: &str) -> bool {
        let (matcher, test) =
            (Matcher::new(mechanism, pattern, ""), TestName::from_node_id(node_id));
        matcher.reaches(&test.file) && matcher.covers(&test.name)
    }

    #[test]
    fn deselect_matches_by_prefix_and_ignore_by_whole_names() {
        use Mechanism::{PytestDeselect, PytestIgnore};
        assert!(covers(PytestDeselect, "t/a.py::C::testFit", "t/a.py::C::testFitLarge"));
        assert!(!covers(PytestDeselect, "t/a.py::p[1]", "t/a.py::p[10]"));
        assert!(!covers(PytestDeselect, "t/a.py::testFit", "t/a.py::C::testFit"));
        assert!(covers(PytestIgnore, "t/sub/", "t/sub/a.py::x"));
        assert!(!covers(PytestIgnore, "t/sub", "t/subtle.py::x"));
    }

    #[test]
    fn the_prefix_is_the_one_that_fits_most_entries() {
        let patterns = ["jax/t/a.py::x", "jax/t/b.py::y", "jax/t/t/a.py::z"];
        assert_eq!(
            infer_prefix(Mechanism::PytestDeselect, patterns, &["t/a.py", "t/b.py"]),
            "jax/"
        );
        assert_eq!(infer_prefix(Mechanism::PytestDeselect, patterns, &[]), "");
    }
}

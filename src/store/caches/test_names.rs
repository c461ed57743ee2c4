//! All tests' ids as one text in memory. A scan of it takes milliseconds, where Postgres needs a
//! second, or else a trigram index that makes storing new names several times slower.

use std::collections::BTreeMap;

use memchr::memmem::{self, Finder};
use tokio::sync::RwLock;

use crate::model::ProjectId;

pub(in crate::store) type TestNames = RwLock<BTreeMap<ProjectId, ProjectNames>>;

#[derive(Default)]
pub(in crate::store) struct ProjectNames {
    /// In lower case, each ended by a NUL.
    text: Vec<u8>,
    entries: Vec<Entry>,
    /// A project's tests are stored one batch after another, so none below this can still come.
    pub last_id: i32,
}

struct Entry {
    /// Where its name ends in the text.
    end: usize,
    id: i32,
}

impl ProjectNames {
    /// Ids must come in ascending order.
    pub fn push(&mut self, id: i32, name: &str) {
        self.text.extend(name.to_lowercase().as_bytes());
        self.text.push(0);
        self.entries.push(Entry { end: self.text.len(), id });
        self.last_id = id;
    }

    /// The tests whose names have each of the patterns, which are in lower case.
    pub fn matching(&self, patterns: &[String]) -> impl Iterator<Item = i32> {
        let pieces = patterns.iter().flat_map(|pattern| pattern.split('*'));
        let longest = Finder::new(pieces.max_by_key(|piece| piece.len()).unwrap_or_default());
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let at = from + longest.find(&self.text[from..])?;
                let index = self.entries.partition_point(|entry| entry.end <= at);
                let entry = self.entries.get(index)?;
                let start = index.checked_sub(1).map_or(0, |before| self.entries[before].end);
                from = entry.end;
                let name = &self.text[start..entry.end];
                if patterns.iter().all(|pattern| has_pattern(name, pattern)) {
                    return Some(entry.id);
                }
            }
        })
    }
}

fn has_pattern(name: &[u8], pattern: &str) -> bool {
    let end_of = |from: usize, piece: &str| {
        Some(from + memmem::find(&name[from..], piece.as_bytes())? + piece.len())
    };
    pattern.split('*').try_fold(0, end_of).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(patterns: &[&str]) -> Vec<i32> {
        let mut names = ProjectNames::default();
        names.push(3, "test_nn.py::TestConv::test_half");
        names.push(5, "test_ops.py::TestHalf::test_conv");
        let patterns: Vec<String> = patterns.iter().map(|&pattern| pattern.into()).collect();
        names.matching(&patterns).collect()
    }

    #[test]
    fn a_star_is_any_text_within_one_name() {
        assert_eq!(found(&["conv*half"]), [3]);
        assert_eq!(found(&["test_nn*test_ops"]), [0; 0]);
        assert_eq!(found(&["conv", "ops"]), [5]);
        assert_eq!(found(&[""]), [3, 5]);
    }
}

//! Which stored skip an entry of a list is, so that it keeps its history when the list is edited.

use foldhash::{HashMap, HashSet};

use crate::model::{Scope, Selector, SkipEntry};

#[derive(Default)]
pub struct KnownSkip {
    pub id: i64,
    pub path: String,
    pub mechanism: String,
    pub pattern: String,
    pub selector: Selector,
    pub scope: Scope,
    pub content_hash: i64,
    pub is_removed: bool,
    /// It is known when it was added.
    pub has_origin: bool,
    /// It is of the source that was read, and not of a pull request for that branch.
    pub is_own: bool,
}

/// What a skip's history says has happened to it.
pub struct Change {
    pub action: &'static str,
    pub detail: String,
}

#[derive(Clone, Copy)]
enum Likeness {
    Same,
    /// Also one that had been removed, or was only in a pull request.
    SameScope,
    SameFile,
    Moved,
}

impl KnownSkip {
    /// Whether the source had it when that was last read.
    pub fn is_standing(&self) -> bool {
        self.is_own && !self.is_removed
    }

    pub fn change_to(&self, path: &str, entry: &SkipEntry) -> Option<Change> {
        let (action, detail) = if self.is_removed {
            ("came back", String::new())
        } else if !self.is_own {
            ("landed", String::new())
        } else if self.path != path {
            ("moved", format!("from {}", self.path))
        } else if self.scope != entry.scope {
            let targets = self.scope.describe_targets();
            ("changed its scope", format!("from {targets} {}", self.scope.describe_limits()))
        } else {
            return None;
        };
        Some(Change { action, detail: detail.trim().to_owned() })
    }

    fn is_like(&self, likeness: Likeness, path: &str, entry: &SkipEntry) -> bool {
        let has_same_scope = || self.path == path && self.scope == entry.scope;
        let still_picks_the_same = || self.is_standing() && self.selector == entry.selector;
        match likeness {
            Likeness::Same => has_same_scope() && still_picks_the_same(),
            Likeness::SameScope => has_same_scope(),
            Likeness::SameFile => self.path == path,
            // The same reason in another file is about other tests.
            Likeness::Moved => still_picks_the_same() && entry.selector != Selector::Reason,
        }
    }
}

/// For each path and entry, the known skip of its mechanism and pattern that it is. The closest
/// likenesses are paired first, and no skip is taken twice.
pub fn pair<'a>(
    entries: &[(&str, &SkipEntry)],
    known: &'a [KnownSkip],
) -> Vec<Option<&'a KnownSkip>> {
    let mut free: HashMap<(&str, &str), Vec<&KnownSkip>> = HashMap::default();
    for skip in known {
        free.entry((&skip.mechanism, &skip.pattern)).or_default().push(skip);
    }
    let mut pairs = vec![None; entries.len()];
    for likeness in [Likeness::Same, Likeness::SameScope, Likeness::SameFile, Likeness::Moved] {
        for (paired, (path, entry)) in pairs.iter_mut().zip(entries) {
            if paired.is_none()
                && let Some(skips) = free.get_mut(&(&entry.mechanism, &entry.pattern))
                && let Some(at) = skips.iter().position(|skip| skip.is_like(likeness, path, entry))
            {
                *paired = Some(skips.remove(at));
            }
        }
    }
    pairs
}

/// Whether two lists with one file name are versions of one list: most entries of each are in both.
pub fn are_one_list(a: &[&str], b: &[&str]) -> bool {
    let of_a: HashSet<&str> = a.iter().copied().collect();
    let shared = b.iter().filter(|pattern| of_a.contains(*pattern)).count();
    shared * 2 > a.len().max(b.len())
}

/// A standing skip keeps the commit that first added it, whoever has touched its line since.
pub fn takes_new_origin(known: Option<&KnownSkip>) -> bool {
    known.is_none_or(|known| !known.is_standing() || !known.has_origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(target: &str) -> Scope {
        Scope { targets: vec![target.into()], ..Scope::default() }
    }

    fn known(id: i64, path: &str, target: &str) -> KnownSkip {
        KnownSkip { id, path: path.into(), scope: on(target), is_own: true, ..KnownSkip::default() }
    }

    fn entry(target: &str) -> SkipEntry {
        SkipEntry { scope: on(target), ..SkipEntry::default() }
    }

    fn paired_ids(entries: &[(&str, &SkipEntry)], known: &[KnownSkip]) -> Vec<Option<i64>> {
        pair(entries, known).iter().map(|skip| skip.map(|skip| skip.id)).collect()
    }

    #[test]
    fn an_unchanged_entry_keeps_its_skip_though_a_new_one_stands_above_it() {
        let entries = [("a.ini", &entry("gfx950")), ("a.ini", &entry("gfx942"))];
        assert_eq!(paired_ids(&entries, &[known(1, "a.ini", "gfx942")]), [None, Some(1)]);
    }

    #[test]
    fn an_entry_keeps_its_skip_through_a_new_scope_or_a_move() {
        let skips = [known(1, "a.ini", "gfx942")];
        for (path, target, action, detail) in [
            ("a.ini", "gfx950", "changed its scope", "from gfx942"),
            ("b.ini", "gfx942", "moved", "from a.ini"),
        ] {
            assert_eq!(paired_ids(&[(path, &entry(target))], &skips), [Some(1)]);
            let change = skips[0].change_to(path, &entry(target)).unwrap();
            assert_eq!((change.action, change.detail.as_str()), (action, detail));
        }
    }

    #[test]
    fn a_removed_skip_comes_back_only_in_its_own_file_and_with_a_new_origin() {
        let removed =
            KnownSkip { is_removed: true, has_origin: true, ..known(1, "a.ini", "gfx942") };
        assert!(takes_new_origin(Some(&removed)));
        let entries = [("b.ini", &entry("gfx942")), ("a.ini", &entry("gfx942"))];
        assert_eq!(paired_ids(&entries, &[removed]), [None, Some(1)]);

        let standing = KnownSkip { has_origin: true, ..known(1, "a.ini", "gfx942") };
        assert!(!takes_new_origin(Some(&standing)));
    }
}

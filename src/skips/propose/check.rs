//! Tries an edit out: applies it, reads the file again, and compares the entries.

use foldhash::HashMap;

use super::{
    Home,
    wish::{Place, Wish},
};
use crate::{
    model::{LineEdit, Scope, SkipEntry, Target},
    recognize::Targets,
    skips::{
        Matcher,
        file::{File, Found},
        patching, read_alone, redundancy,
    },
};

/// An entry for one place.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub home: Home<'a>,
    pub wish: &'a Wish<'a>,
    pub place: Place<'a>,
}

/// What edits that have passed the check make of a file.
pub struct Change {
    pub text: String,
    pub added_lines: Vec<String>,
    /// Where those stand.
    pub row: usize,
    scope: Scope,
    group: String,
}

impl Change {
    pub fn is_for_all_targets(&self) -> bool {
        self.scope.targets.is_empty()
    }

    /// On how many chips and systems it holds.
    pub fn breadth(&self, targets: &Targets) -> (usize, bool) {
        let chips = targets.chips().filter(|chip| holds_on(&self.scope, chip, targets));
        (chips.count(), self.scope.os.is_none())
    }

    /// Whether it does the same for another command of the file.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.scope == other.scope && self.group != other.group
    }
}

fn holds_on(scope: &Scope, target: &Target, targets: &Targets) -> bool {
    let is_or_has = |listed: &Target| listed == target || targets.includes(listed, target);
    (scope.targets.is_empty() || scope.targets.iter().any(is_or_has))
        && !scope.except_targets.iter().any(|listed| targets.overlap(listed, target))
}

impl Request<'_> {
    /// Whether an entry beside this one would hold in the place.
    pub fn could_join(&self, entry: &SkipEntry, targets: &Targets) -> bool {
        let is_ignore = self.wish.test.name.is_empty() && entry.mechanism.starts_with("pytest-");
        (entry.mechanism == self.home.mechanism || is_ignore) && self.holds_in_place(entry, targets)
    }

    fn holds_in_place(&self, entry: &SkipEntry, targets: &Targets) -> bool {
        let scope = &entry.scope;
        let fits_target = match self.place.target {
            Some(target) => holds_on(scope, target, targets),
            None => scope.targets.is_empty() && scope.except_targets.is_empty(),
        };
        let is_for_a_sanitizer =
            scope.configuration.as_ref().is_some_and(|words| words.contains("san"));
        fits_target
            && scope.os.as_ref().is_none_or(|os| os == self.place.os.as_str())
            && scope.condition.is_none()
            && !is_for_a_sanitizer
            && entry.defect.is_none()
    }

    pub fn is_met_by(&self, entry: &SkipEntry, targets: &Targets) -> bool {
        let covers = || {
            let matcher =
                Matcher::new(&entry.selector, &entry.pattern, self.home.path, self.home.prefix);
            matcher.is_ok_and(|matcher| matcher.covers(self.wish.test))
        };
        self.holds_in_place(entry, targets) && covers()
    }

    /// `None` unless the test is covered afterwards, no other entry has changed, and none is
    /// malformed or redundant that was not.
    pub fn check(
        &self,
        file: &File<'_>,
        before: &[Found],
        original: &str,
        edits: &[LineEdit],
    ) -> Option<Change> {
        let mut lowest_first = Vec::from_iter(edits);
        lowest_first.sort_by_key(|edit| std::cmp::Reverse(edit.rows.start));
        let text = lowest_first
            .iter()
            .try_fold(original.to_owned(), |text, edit| patching::edited(&text, edit))?;

        let targets = file.targets;
        let (scope, group) = read_alone(file.path, &text, targets, |_, after| {
            let (added, kept) = apart(before, &after)?;
            let is_needless = |a: &Found, b: &Found| {
                a.group == b.group
                    && (redundancy::includes(&a.entry, &b.entry, targets)
                        || redundancy::includes(&b.entry, &a.entry, targets))
            };
            let is_sound = |one: &&Found| {
                self.is_met_by(&one.entry, targets) && !kept.iter().any(|old| is_needless(one, old))
            };
            let first = added.first().filter(|_| added.iter().all(is_sound))?;
            Some((first.entry.scope.clone(), first.group.clone()))
        })?;
        let new_lines = |edit: &LineEdit| {
            let replaced = file.lines().get(edit.rows.clone()).unwrap_or_default();
            let bare = |line: &str| line.trim_end_matches([',', '\\', ' ']).to_owned();
            let is_new = |line: &&String| !replaced.iter().any(|old| bare(old) == bare(line));
            Vec::from_iter(edit.lines.iter().filter(is_new).cloned())
        };
        Some(Change {
            text,
            added_lines: new_lines(&edits[0]),
            row: edits[0].rows.start,
            scope,
            group,
        })
    }
}

/// The new entries and the old ones. `None` if any old one is gone or has changed, unless it has
/// only gained a target, and so is the new one.
fn apart<'a>(before: &[Found], after: &'a [Found]) -> Option<(Vec<&'a Found>, Vec<&'a Found>)> {
    let mut old: HashMap<&str, Vec<&SkipEntry>> = HashMap::default();
    for one in before {
        old.entry(&one.entry.pattern).or_default().push(&one.entry);
    }
    let is_new = |one: &&Found| {
        let entry = &one.entry;
        let is_same = |old: &&SkipEntry| {
            (&old.mechanism, &old.scope, &old.reason)
                == (&entry.mechanism, &entry.scope, &entry.reason)
                && old.defect.is_some() == entry.defect.is_some()
        };
        let Some(alike) = old.get_mut(entry.pattern.as_str()) else { return true };
        alike.iter().position(is_same).map(|at| alike.remove(at)).is_none()
    };
    let (added, kept): (Vec<_>, Vec<_>) = after.iter().partition(is_new);
    let has_grown = |old: &SkipEntry| {
        let has_all =
            |new: &SkipEntry| old.scope.targets.iter().all(|own| new.scope.targets.contains(own));
        !old.scope.targets.is_empty()
            && added.iter().any(|new| new.entry.pattern == old.pattern && has_all(&new.entry))
    };
    old.into_values().flatten().all(has_grown).then_some((added, kept))
}

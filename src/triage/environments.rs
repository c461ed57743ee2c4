//! What was different where a cause first showed from where its tests last passed.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Environment, Target, text::few};

const VALUES_NAMED: usize = 2;
const TARGETS_NAMED: usize = 3;

/// What one lane ran with on both sides of its first failure.
pub struct Sides {
    pub target: Target,
    /// Newest first.
    pub passes: Vec<Environment>,
    /// The first is first.
    pub failures: Vec<Environment>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Difference {
    /// Such as `driver`, `pool` or `torch`.
    pub name: String,
    pub before: String,
    pub after: String,
    /// No failing job had a value that a passing one had.
    pub separates: bool,
    /// It also changed between the passes, as a nightly's version does.
    pub is_routine: bool,
    /// Where it changed. Empty if it did wherever the cause began.
    pub only_on: Vec<Target>,
}

impl Difference {
    /// Whether it may well be why.
    pub fn is_telling(&self) -> bool {
        self.separates && !self.is_routine && !Environment::is_commit(&self.name)
    }

    pub fn sentence(&self) -> String {
        let Self { before, after, .. } = self;
        let subject = Environment::subject(&self.name);
        let targets = Vec::from_iter(self.only_on.iter().map(Target::as_str));
        let place = if targets.is_empty() {
            String::new()
        } else {
            format!(" on {}", few(&targets, TARGETS_NAMED))
        };
        let habit = if self.is_routine { ", but it changes in every run" } else { "" };
        format!("{subject} went from {before} to {after}{place}{habit}.")
    }
}

/// What separates all failing jobs from the passing ones comes first.
pub fn differences(lanes: &[Sides]) -> Vec<Difference> {
    let first_failures = lanes.iter().filter_map(|lane| lane.failures.first());
    let names =
        BTreeSet::from_iter(first_failures.flat_map(Environment::facts).map(|(name, _)| name));
    let mut found = Vec::from_iter(names.into_iter().filter_map(|name| difference(lanes, name)));
    found.sort_by_key(|one| (!one.is_telling(), one.is_routine, Environment::rank(&one.name)));
    found
}

/// One fact at a lane's last pass and at its first failure.
struct Ends<'a> {
    target: &'a Target,
    before: &'a str,
    after: &'a str,
}

fn difference(lanes: &[Sides], name: &str) -> Option<Difference> {
    // Where CI asks for a family, its chips take turns.
    let takes_turns = |ends: &Ends<'_>| {
        name == Environment::CHIP
            && ends.after.starts_with(ends.target.stem())
            && ends.target.is_family()
    };
    let ends = lanes.iter().filter_map(|lane| {
        let (before, after) = (lane.passes.first()?.get(name)?, lane.failures.first()?.get(name)?);
        Some(Ends { target: &lane.target, before, after })
    });
    let ends = ends.filter(|ends| !takes_turns(ends));
    let (changed, same): (Vec<_>, Vec<_>) = ends.partition(|ends| ends.before != ends.after);
    if changed.is_empty() {
        return None;
    }
    let passing = BTreeSet::from_iter(lanes.iter().flat_map(|lane| values(&lane.passes, name)));
    let mut failing = lanes.iter().flat_map(|lane| values(&lane.failures, name));
    let always_changes = |lane: &Sides| {
        let values = values(&lane.passes, name);
        values.len() > 1 && values.windows(2).all(|pair| pair[0] != pair[1])
    };
    let targets = BTreeSet::from_iter(changed.iter().map(|ends| ends.target.clone()));
    Some(Difference {
        name: name.to_owned(),
        before: listed(changed.iter().map(|ends| ends.before)),
        after: listed(changed.iter().map(|ends| ends.after)),
        separates: !failing.any(|value| passing.contains(value)),
        is_routine: lanes.iter().any(always_changes),
        only_on: if same.is_empty() { Vec::new() } else { Vec::from_iter(targets) },
    })
}

fn values<'a>(all: &'a [Environment], name: &str) -> Vec<&'a str> {
    all.iter().filter_map(|one| one.get(name)).collect()
}

pub(super) fn listed<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let distinct = BTreeSet::from_iter(values.map(Environment::brief));
    few(&Vec::from_iter(distinct), VALUES_NAMED)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// From text such as `driver=1 rocm=7`.
    pub fn environment(text: &str) -> Environment {
        let mut environment = Environment::default();
        let facts = text.split(' ').filter_map(|fact| fact.split_once('='));
        facts.for_each(|(name, value)| environment.set(name, value));
        environment
    }

    fn lane(target: &str, passes: &[&str], failures: &[&str]) -> Sides {
        let all = |texts: &[&str]| texts.iter().map(|text| environment(text)).collect();
        Sides { target: target.into(), passes: all(passes), failures: all(failures) }
    }

    #[test]
    fn what_separates_comes_first_and_what_always_changes_last() {
        let found = differences(&[
            lane(
                "gfx942",
                &["torch=1 pool=a rocm=2", "torch=1 rocm=1"],
                &["torch=2 pool=b rocm=3"],
            ),
            lane("gfx950", &["torch=1 pool=c rocm=2"], &["torch=2 pool=c rocm=3 kernel=6"]),
        ]);
        assert_eq!(
            Vec::from_iter(found.iter().map(Difference::sentence)),
            [
                "torch went from 1 to 2.",
                "The pool went from a to b on gfx942.",
                "ROCm went from 2 to 3, but it changes in every run.",
            ]
        );
        assert_eq!(Vec::from_iter(found.iter().map(Difference::is_telling)), [true, false, false]);
    }

    #[test]
    fn another_chip_of_the_family_that_was_asked_for_is_no_difference() {
        let to = |chip| differences(&[lane("gfx110X", &["chip=gfx1100"], &[chip])]).len();
        assert_eq!([to("chip=gfx1101"), to("chip=gfx1201")], [0, 1]);
    }

    #[test]
    fn a_value_that_has_been_on_both_sides_separates_nothing() {
        let passed_before = lane("gfx942", &["driver=1", "driver=1", "driver=2"], &["driver=2"]);
        let failed_since = lane("gfx942", &["driver=1"], &["driver=2", "driver=1"]);
        for lane in [passed_before, failed_since] {
            assert!(!differences(&[lane])[0].separates);
        }
    }
}

//! How far a failure reaches, by the targets on which its tests ran.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::wrong_chip::WrongChip;
use crate::{model::Target, recognize::Targets};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Spread {
    /// Such as `gfx942 only` or `all of ROCm`. Empty if it fails nowhere now.
    pub verdict: String,
    pub failing: Vec<Target>,
    pub passing: Vec<Target>,
    /// Some of the failing targets were only what its jobs asked for.
    #[serde(skip)]
    pub has_wrong_chip: bool,
}

/// The latest result of a cause's test on some target.
#[derive(Clone)]
pub struct Elsewhere {
    pub target: Target,
    pub passed: bool,
}

impl Spread {
    /// `misplaced` are the failing targets whose jobs ran on another chip.
    pub fn of(
        failing: &BTreeSet<Target>,
        misplaced: &[WrongChip],
        elsewhere: &[Elsewhere],
        targets: &Targets,
    ) -> Self {
        let spared = || elsewhere.iter().filter(|result| !failing.contains(&result.target));
        let ran = targets.in_order(spared().map(|result| &result.target));
        let passed = spared().filter(|result| result.passed);
        let passing = targets.in_order(passed.map(|result| &result.target));
        let failing = targets.in_order(failing);
        let mut misplaced = Vec::from_iter(misplaced);
        misplaced.retain(|one| failing.iter().any(|target| targets.overlap(&one.asked, target)));
        let is_true =
            |target: &&Target| !misplaced.iter().any(|one| targets.overlap(&one.asked, target));
        let truly_failing = Vec::from_iter(failing.iter().filter(is_true).cloned());
        let of_others =
            misplaced.iter().map(|one| format!("{} jobs that ran on {}", one.asked, one.reported));
        let parts = [verdict(&truly_failing, &ran, targets)].into_iter().chain(of_others);
        let verdict = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(", and ");
        Self { verdict, failing, passing, has_wrong_chip: !misplaced.is_empty() }
    }
}

/// `spared` are the targets on which its tests ran without showing the cause.
fn verdict(failing: &[Target], spared: &[Target], targets: &Targets) -> String {
    let (bad, good) = (chips(failing), chips(spared));
    let confined_to = match bad[..] {
        [] => return failing.first().map(|only| format!("{only} only")).unwrap_or_default(),
        _ if failing.contains(&Target::cuda()) => return "CUDA too".to_owned(),
        [only] => Some(only.to_string()),
        _ => {
            let family = |chip: &Target| {
                let family = targets.with_relatives(chip).into_iter().find(Target::is_family);
                family.map(|family| family.to_string())
            };
            let architecture = |chip: &Target| {
                Some(targets.group(chip).to_owned()).filter(|group| group != "Other")
            };
            group_to_blame(&bad, &good, family)
                .or_else(|| group_to_blame(&bad, &good, architecture))
        }
    };
    match confined_to {
        Some(group) if good.is_empty() => format!("{group}; ran on no other chip"),
        Some(group) => format!("{group} only"),
        None if good.is_empty() => "all of ROCm".to_owned(),
        None => format!("{} of {} targets", bad.len(), bad.len() + good.len()),
    }
}

fn chips(all: &[Target]) -> Vec<&Target> {
    all.iter().filter(|target| target.as_str().starts_with("gfx")).collect()
}

/// The group that holds all that fail and none that are spared.
fn group_to_blame(
    bad: &[&Target],
    good: &[&Target],
    group_of: impl Fn(&Target) -> Option<String>,
) -> Option<String> {
    let group = group_of(bad.first()?)?;
    let is_in = |chip: &&Target| group_of(chip).as_ref() == Some(&group);
    (bad.iter().all(is_in) && !good.iter().any(is_in)).then_some(group)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_targets_where_it_ran_count() {
        for (failing, passing, expected) in [
            ("gfx942", "gfx950 cuda", "gfx942 only"),
            ("gfx942", "cuda", "gfx942; ran on no other chip"),
            ("gfx1100 gfx1101", "gfx1201", "gfx110X only"),
            ("gfx942 gfx950", "gfx1201", "CDNA only"),
            ("gfx942 gfx950", "gfx90a", "2 of 3 targets"),
            ("gfx942 gfx1201", "cuda", "all of ROCm"),
            ("gfx942 cuda", "gfx950", "CUDA too"),
        ] {
            let failing = failing.split(' ').map(Target::from).collect();
            let passed = |name: &str| Elsewhere { target: name.into(), passed: true };
            let elsewhere: Vec<_> = passing.split(' ').map(passed).collect();
            assert_eq!(
                Spread::of(&failing, &[], &elsewhere, &Targets::default()).verdict,
                expected
            );
        }
    }
}

//! How far a failure reaches, by the targets on which its tests ran.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{model::Target, recognize::Targets};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Spread {
    /// Such as `gfx942 only` or `all of ROCm`. Empty if it fails nowhere now.
    pub verdict: String,
    pub failing: Vec<Target>,
    pub passing: Vec<Target>,
}

impl Spread {
    /// `others` are the targets on which its tests ran, each with whether they passed.
    pub fn of(failing: BTreeSet<Target>, others: &[(Target, bool)], targets: &Targets) -> Self {
        let in_order = |all: BTreeSet<&Target>| {
            let mut all: Vec<Target> = all.into_iter().cloned().collect();
            all.sort_by_cached_key(|target| targets.sort_key(target));
            all
        };
        let spared = || others.iter().filter(|(target, _)| !failing.contains(target));
        let (passing, ran) = (
            in_order(spared().filter(|one| one.1).map(|one| &one.0).collect()),
            in_order(spared().map(|one| &one.0).collect()),
        );
        let failing = in_order(failing.iter().collect());
        let chips = |all: &'_ [Target]| {
            all.iter()
                .filter(|target| target.as_str().starts_with("gfx"))
                .cloned()
                .collect::<Vec<_>>()
        };
        let (bad, good) = (chips(&failing), chips(&ran));
        let family = |chip: &Target| {
            targets
                .with_relatives(chip)
                .into_iter()
                .find(Target::is_family)
                .map(|family| family.to_string())
        };
        // A group is to blame if it holds all that fail and none that pass.
        let confined = |group: &dyn Fn(&Target) -> Option<String>| {
            let own = group(bad.first()?)?;
            let is_in = |chip: &Target| group(chip).as_ref() == Some(&own);
            (bad.iter().all(is_in) && !good.iter().any(is_in)).then_some(own)
        };
        let verdict = match &bad[..] {
            [] => failing.first().map(|only| format!("{only} only")).unwrap_or_default(),
            _ if failing.contains(&Target::cuda()) => "CUDA too".to_owned(),
            [only] if good.is_empty() => format!("{only}; ran on no other chip"),
            [only] => format!("{only} only"),
            _ => {
                let architecture = |chip: &Target| {
                    Some(targets.group(chip).to_owned()).filter(|group| group != "Other")
                };
                match confined(&family).or_else(|| confined(&architecture)) {
                    Some(group) if good.is_empty() => format!("{group}; ran on no other chip"),
                    Some(group) => format!("{group} only"),
                    None if good.is_empty() => "all of ROCm".to_owned(),
                    None => format!("{} of {} targets", bad.len(), bad.len() + good.len()),
                }
            }
        };
        Self { verdict, failing, passing }
    }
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
            let set = |names: &str| names.split(' ').map(Target::from).collect();
            assert_eq!(
                Spread::of(
                    set(failing),
                    &passing.split(' ').map(|name| (name.into(), true)).collect::<Vec<_>>(),
                    &Targets::default()
                )
                .verdict,
                expected
            );
        }
    }
}

//! Jobs that ran on another chip than CI asked for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{ShowCount, Target},
    recognize::Targets,
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WrongChip {
    pub asked: Target,
    pub reported: Target,
    pub jobs: usize,
}

/// The chip that a job got, if none of those that it lists is what it asked for.
pub fn of_job(asked: &Target, chips: &[String], targets: &Targets) -> Option<Target> {
    // A family's name also covers the chips that no table has yet.
    let stem = asked.stem();
    let fits =
        |chip: &String| chip.starts_with(stem) || targets.overlap(asked, &chip.as_str().into());
    let is_wrong = stem.starts_with("gfx") && !chips.iter().any(fits);
    chips.first().filter(|_| is_wrong).map(|chip| chip.as_str().into())
}

impl WrongChip {
    /// From what each job asked for and the chips that it lists. The most jobs first.
    pub fn among<'a>(
        jobs: impl IntoIterator<Item = (&'a Target, &'a [String])>,
        targets: &Targets,
    ) -> Vec<Self> {
        let mut counts: BTreeMap<(&Target, Target), usize> = BTreeMap::new();
        for (asked, chips) in jobs {
            if let Some(reported) = of_job(asked, chips, targets) {
                *counts.entry((asked, reported)).or_default() += 1;
            }
        }
        let found = counts.into_iter().map(|((asked, reported), jobs)| Self {
            asked: asked.clone(),
            reported,
            jobs,
        });
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|one| std::cmp::Reverse(one.jobs));
        found
    }

    pub fn sentence(&self) -> String {
        let Self { asked, reported, jobs } = self;
        let machines = if *jobs == 1 { "its machine" } else { "the machines" };
        format!("{} asked for {asked}, but {machines} reported {reported}.", jobs.counting("job"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_is_wrong_only_if_none_that_is_listed_fits() {
        for (asked, chips, expected) in [
            ("gfx950", "gfx942", Some("gfx942")),
            ("gfx110X", "gfx1201", Some("gfx1201")),
            ("gfx1100", "gfx1101", Some("gfx1101")),
            ("gfx94X", "gfx942", None),
            ("gfx110X", "gfx1109", None),
            ("gfx1201", "gfx1036 gfx1201", None),
            ("gfx942", "", None),
            ("unknown", "gfx942", None),
        ] {
            let chips = Vec::from_iter(chips.split_whitespace().map(str::to_owned));
            let found = of_job(&asked.into(), &chips, &Targets::default());
            assert_eq!(found, expected.map(Target::from), "{asked}");
        }
    }
}

//! `[predicates]`: the chips on which a name in a skip's condition is true.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use crate::{
    model::{Predicates, Target},
    recognize::Targets,
};

pub fn read(written: BTreeMap<String, Vec<String>>, targets: &Targets) -> Result<Predicates> {
    let mut predicates = BTreeMap::new();
    for (name, names) in written {
        let mut chips: Vec<Target> = Vec::new();
        for one in names {
            let wanted = (one != "all").then(|| targets.parse(&one)).transpose();
            let wanted = wanted.map_err(|problem| anyhow!("predicates.{name}: {problem}"))?;
            let fits = |chip: &Target| {
                wanted.as_ref().is_none_or(|own| own == chip || targets.includes(own, chip))
            };
            chips.extend(targets.chips().filter(fits));
        }
        // It is known by its last part, whatever object or module it is asked of.
        let last = name.trim_end_matches("()").rsplit(['.', ':']).next().unwrap_or_default();
        predicates.insert(last.to_owned(), chips);
    }
    Ok(Predicates(predicates))
}

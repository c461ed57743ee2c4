//! A ROCm library's `test_categories.yaml`: gtest patterns that a tier, an OS or a target leaves out.

use foldhash::HashMap;

use super::yaml;
use crate::{
    model::{Scope, Selector, SkipEntry},
    recognize::regex,
    skips::{
        ParseError, Reader,
        file::{File, Found},
        guards,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["yml", "yaml"])
        && regex!(r"(?m)^(test_categories|exclude_gpu):").is_match(file.text)
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let mut found: Vec<Found> = Vec::new();
    let mut places: HashMap<(usize, String), usize> = HashMap::default();
    for leaf in yaml::leaves(file)? {
        let mut scope = Scope { component: guards::component_of(file.path), ..Scope::default() };
        let mut defect = None;
        let block = match leaf.keys[..] {
            ["test_categories", tier, key] if key.starts_with("exclude") => {
                scope.configuration = Some(tier.to_owned());
                scope.os = guards::os_in(key);
                key
            }
            ["exclude_gpu", block, "test_patterns"] => {
                scope.targets = file.targets.find(block);
                scope.os = guards::os_in(block);
                defect = scope
                    .targets
                    .is_empty()
                    .then(|| format!("The key `{block}` matches no target."));
                block
            }
            _ => continue,
        };
        // Through an alias, one line serves several tiers.
        if let Some(&earlier) = places.get(&(leaf.offset, block.to_owned())) {
            let tiers = &mut found[earlier].entry.scope.configuration;
            *tiers = tiers
                .take()
                .zip(scope.configuration)
                .map(|(first, other)| format!("{first} {other}"));
            continue;
        }
        places.insert((leaf.offset, block.to_owned()), found.len());
        let mut one = file.found(leaf.row, "test-categories", Selector::GtestGlob, leaf.value);
        // The runner takes the one block that fits a target best, and merges none.
        one.group = format!("{} {:?}", file.path, leaf.keys.get(1));
        one.entry = SkipEntry { reason: leaf.reason(file), scope, defect, ..one.entry };
        found.push(one);
    }
    Ok(found)
}

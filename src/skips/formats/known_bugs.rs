//! `known_bugs.yaml` of rocBLAS and hipBLASLt. Its entries match arguments, which names do not tell.

use super::yaml;
use crate::{
    model::Selector,
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found, Removal},
        guards,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

const PLATFORMS: &str = "known_bug_platforms";

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["yml", "yaml"]) && regex!(r"(?m)^Known bugs:").is_match(file.text)
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let mut leaves = yaml::leaves(file)?;
    leaves.retain(|leaf| {
        leaf.keys.len() > 1 && leaf.keys[0] == "Known bugs" && !leaf.item_rows.is_empty()
    });
    let bugs = leaves.chunk_by(|a, b| a.item_rows == b.item_rows).map(|bug| {
        let (platforms, arguments): (Vec<_>, Vec<_>) =
            bug.iter().partition(|leaf| leaf.key() == PLATFORMS);
        let pattern: Vec<String> =
            arguments.iter().map(|leaf| format!("{}: {}", leaf.key(), leaf.value)).collect();
        let rows = bug[0].item_rows.clone();
        let mut one = file.found(rows.start, "known-bugs", Selector::Unknown, &pattern.join(", "));
        one.entry.scope.targets =
            platforms.iter().flat_map(|leaf| file.targets.find(leaf.value)).collect();
        one.entry.scope.component = guards::component_of(file.path);
        if let Some(unknown) = platforms
            .first()
            .filter(|leaf| !leaf.value.is_empty() && one.entry.scope.targets.is_empty())
        {
            one.entry.defect = Some(format!("`{}` matches no target.", unknown.value));
        }
        one.entry.reason =
            comments::reason(file.lines(), rows.start, |row| row > bug[0].key_rows[0]);
        one.removal = Removal::Rows(rows);
        one
    });
    Ok(bugs.collect())
}

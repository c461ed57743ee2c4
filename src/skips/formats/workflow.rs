//! A runner's options in the steps and variables of a GitHub workflow.

use super::{shell, yaml};
use crate::{
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found},
        guards, options, syntax,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: false };

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["yml", "yaml"])
        && regex!(r"(?m)^(jobs|runs):").is_match(file.text)
        && options::may_be_in(file.text)
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let leaves = yaml::leaves(file)?;
    let mut found = Vec::new();
    for job in leaves.chunk_by(|a, b| a.keys.get(..2) == b.keys.get(..2)) {
        let labels = job
            .iter()
            .filter(|leaf| leaf.keys.get(2).is_some_and(|key| matches!(*key, "runs-on" | "name")));
        let about: Vec<&str> =
            labels.map(|leaf| leaf.value).chain(job[0].keys.get(1).copied()).collect();
        let about = about.join(" ");
        if guards::is_for_other_hardware(&about) {
            continue;
        }
        for leaf in job {
            let mut value = leaf.value.to_owned();
            for expression in regex!(r"\$\{\{.*?\}\}").find_iter(leaf.value) {
                syntax::blank(&mut value, expression.start() + 1..expression.end(), '_');
            }
            let mut entries = match (leaf.key(), options::Kind::of(leaf.key(), "")) {
                ("run", _) => shell::script(file, leaf.offset, &value)?,
                (_, Some(kind)) => kind.entries(file, leaf.offset, &value),
                (key, None) => {
                    options::entries(file, leaf.offset, &value, &format!("{key} {value}"))
                }
            };
            for one in &mut entries {
                if one.entry.reason.is_empty() {
                    one.entry.reason = comments::reason(file.lines(), leaf.row, |row| {
                        leaf.item_rows.contains(&row)
                    });
                }
                if one.entry.scope.targets.is_empty() {
                    one.entry.scope.targets = file.targets.find(&about);
                }
                one.group = format!("{} {}", one.group, leaf.offset);
            }
            found.append(&mut entries);
        }
    }
    Ok(found)
}

//! A runner's options in the steps and variables of a GitHub workflow.

use super::{
    shell,
    yaml::{self, Leaf},
};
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
        let about = machine_of(job);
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

/// All that says what a job runs on: its id, name and runner, and the matrix that fills those in.
fn machine_of(job: &[Leaf<'_>]) -> String {
    let under = |keys: &[&str]| {
        let leaves =
            job.iter().filter(|leaf| leaf.keys.get(2).is_some_and(|key| keys.contains(key)));
        Vec::from_iter(leaves.map(|leaf| leaf.value))
    };
    // A job that calls another workflow gives it the runner.
    let is_given = |leaf: &&Leaf<'_>| matches!(leaf.keys[..], [_, _, "with", "runner" | "runs-on"]);
    let mut texts = under(&["runs-on"]);
    texts.extend(job.iter().filter(is_given).map(|leaf| leaf.value));
    let runner = texts.join(" ");
    texts.extend(under(&["name"]));
    let variables = regex!(r"matrix\.(?:\w+\.)?([\w-]+)").captures_iter(&runner);
    for variable in variables {
        let is_its_value =
            |leaf: &&Leaf<'_>| leaf.keys.contains(&"matrix") && leaf.key() == &variable[1];
        texts.extend(job.iter().filter(is_its_value).map(|leaf| leaf.value));
    }
    texts.extend(job[0].keys.get(1));
    texts.join(" ")
}

//! hip-tests' YAML, in which each test lists the platforms and targets that it is disabled on.

use super::yaml;
use crate::{
    model::{Scope, Selector},
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found, Removal},
        guards,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["yml", "yaml"])
        && regex!(r"(?m)^ +disabled: *(\[|\n *-)").is_match(file.text)
        && !file.path.contains(".github/")
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let mut leaves = yaml::leaves(file)?;
    leaves.retain(|leaf| leaf.key() == "disabled" && leaf.keys.len() > 1);
    let mut found = Vec::new();
    for list in leaves.chunk_by(|a, b| a.key_rows == b.key_rows) {
        let first = &list[0];
        let depth = list[0].keys.len();
        let test_row = first.key_rows[depth - 2];
        let key_row = first.key_rows[depth - 1];
        let ours = list.iter().map(|leaf| leaf.value).filter(|name| !name.starts_with("nvidia"));
        // The items are alternatives, so each platform is a skip, and the targets together are one.
        let mut scopes: Vec<(Scope, Option<String>)> = Vec::new();
        let mut targets = Vec::new();
        for name in ours {
            match (name.starts_with("gfx"), file.targets.find(name)) {
                (true, named) if named.is_empty() => {
                    scopes.push((Scope::default(), Some(format!("`{name}` matches no target."))))
                }
                (true, named) => targets.extend(named),
                (false, _) => {
                    let os = guards::os_in(name);
                    let configuration = (os.is_none() && name != "amd").then(|| name.to_owned());
                    scopes.push((Scope { os, configuration, ..Scope::default() }, None));
                }
            }
        }
        if !targets.is_empty() {
            scopes.push((Scope { targets, ..Scope::default() }, None));
        }
        let is_alone =
            scopes.len() == 1 && list.iter().all(|leaf| !leaf.value.starts_with("nvidia"));
        for (scope, defect) in scopes {
            let mut one =
                file.found(key_row, "hip-tests-config", Selector::WholeName, first.keys[depth - 2]);
            one.entry.reason = comments::reason(file.lines(), key_row, |row| row >= test_row);
            one.entry.scope = Scope { component: guards::component_of(file.path), ..scope };
            one.entry.defect = defect;
            one.removal = if is_alone && first.row >= key_row {
                Removal::Rows(key_row..list[list.len() - 1].row + 1)
            } else {
                Removal::ByHand
            };
            found.push(one);
        }
    }
    Ok(found)
}

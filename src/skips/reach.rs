//! Which files CI gets to: from each workflow, through the scripts that it names, to their lists.
//! A name in a comment, a docstring or a document leads nowhere.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, VecDeque},
};

use foldhash::HashMap;

use super::{meaning::Language, tree::Tree};
use crate::{
    model::{
        Reading,
        text::{file_name, folder_of},
    },
    recognize::regex,
};

pub struct Reach<'a> {
    /// Each file that is reached, with the one that leads to it.
    reached: BTreeMap<&'a str, Option<&'a str>>,
    /// Names that the reached files put together, as the folder, start and end of each.
    built_names: Vec<(&'a str, String, String)>,
    /// Scripts that every workflow tells to leave their skips aside, with the flag.
    switched_off: BTreeMap<&'a str, String>,
    /// The lists of such scripts, with the script.
    set_aside: BTreeMap<&'a str, &'a str>,
    names: BTreeSet<String>,
    has_other_ci: bool,
}

impl<'a> Reach<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let mut by_name: HashMap<&str, Vec<&str>> = HashMap::default();
        for path in tree.paths().filter(|path| Language::of(path) != Some(Language::Cpp)) {
            by_name.entry(file_name(path)).or_default().push(path);
        }
        let paths = || tree.texts.keys().map(String::as_str).filter(|_| tree.is_whole);
        let mut pending: VecDeque<&str> = paths()
            .filter(|path| {
                regex!(r"^\.(github/(workflows|actions)|buildkite)/.*\.ya?ml$|(^|/)Jenkinsfile$")
                    .is_match(path)
            })
            .collect();
        let workflows: String = pending
            .iter()
            .filter_map(|path| tree.text(path))
            .map(|text| code_of(text).replace("\\\n", " "))
            .collect();
        let mut reach = Self {
            reached: pending.iter().map(|&path| (path, None)).collect(),
            built_names: Vec::new(),
            switched_off: BTreeMap::new(),
            set_aside: BTreeMap::new(),
            names: BTreeSet::new(),
            has_other_ci: pending.is_empty(),
        };
        while let Some(from) = pending.pop_front() {
            let code = code_of(tree.text(from).unwrap_or_default());
            let flag = switch_off_flag(file_name(from), &code, &workflows);
            for name in names_in(&code) {
                let is_switched_off =
                    flag.is_some() && name.contains("skip") && !name.ends_with(".py");
                for &path in by_name.get(name.as_str()).into_iter().flatten() {
                    if is_switched_off {
                        reach.set_aside.insert(path, from);
                    } else if !reach.reached.contains_key(path) {
                        reach.reached.insert(path, Some(from));
                        pending.push_back(path);
                    }
                }
                if !is_switched_off && regex!(r"\.(ini|cfg|txt|sh|toml)$").is_match(&name) {
                    reach.names.insert(name);
                }
            }
            let built = regex!(
                r"([\w.-]*)(?:\$?\{[^{}\n]*\}|\$\w+|\*|%s)([\w-]*\.(?:py|ini|cfg|txt|sh))\b"
            )
            .captures_iter(&code);
            reach.built_names.extend(
                built.map(|parts| (folder_of(from), parts[1].to_owned(), parts[2].to_owned())),
            );
            reach.switched_off.extend(flag.map(|flag| (from, flag)));
        }
        reach
    }

    pub fn reading(&self, path: &str) -> Reading {
        let name = file_name(path);
        let script = self
            .set_aside
            .get(path)
            .filter(|_| !self.reached.contains_key(path))
            .copied()
            .unwrap_or(path);
        if let Some(flag) = self.switched_off.get(script) {
            return Reading::Unread(format!(
                "Every workflow that calls {script} passes `{flag}`, which turns its skips off."
            ));
        }
        if self.reached.contains_key(path) {
            let mut chain: Vec<&str> =
                std::iter::successors(Some(path), |path| *self.reached.get(path)?)
                    .map(file_name)
                    .collect();
            chain.reverse();
            return Reading::Read(chain.join(" → "));
        }
        // `*.py` and `test_*.py` pick a runner's tests, and are no way to name a list elsewhere.
        let may_be_built = self.built_names.iter().any(|(folder, start, end)| {
            let is_particular = !matches!(start.as_str(), "" | "test_") || !end.ends_with(".py");
            name.starts_with(start)
                && name.ends_with(end)
                && ((is_particular && start.len() + end.len() > 5)
                    || (start.is_empty() && *folder == folder_of(path)))
        });
        let is_found_by_pytest =
            regex!(r"^(\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg|conftest\.py)$")
                .is_match(name);
        if self.has_other_ci || may_be_built || is_found_by_pytest {
            return Reading::Unknown;
        }
        Reading::Unread(format!(
            "No workflow names {name}, and neither does any script that a workflow leads to."
        ))
    }

    pub fn named_files(self) -> Vec<String> {
        self.names.into_iter().collect()
    }
}

fn code_of(text: &str) -> Cow<'_, str> {
    regex!(r#"(?m)^[ \t]*r?(?:"""(?s:.*?)"""|'''(?s:.*?)''')|(?:^|[ \t])#.*"#).replace_all(text, "")
}

/// File names, and Python modules as the files that they would be.
fn names_in(code: &str) -> BTreeSet<String> {
    let files = regex!(r"(?-u:/?[\w.-]+\.[a-z]+\b|/[\w-]+)")
        .find_iter(code)
        .map(|name| name.as_str().trim_start_matches('/').to_owned());
    let imports =
        regex!(r"(?m)^[ \t]*(?:from|import) (?:[^(\n]*\([^)]*\)|.*)|-m [\w.]+").find_iter(code);
    let modules = imports
        .flat_map(|import| regex!(r"(?-u:\w+)").find_iter(import.as_str()))
        .map(|module| format!("{}.py", module.as_str()));
    files.chain(modules).collect()
}

/// The script's flag for running without its skips, if every call in a workflow gives it.
fn switch_off_flag(script: &str, code: &str, workflows: &str) -> Option<String> {
    let declared = regex!(r#"add_argument\(\s*(?:["'](-\w)["'],\s*)?["'](--(?:ignore|no|disable|without)[-_]skip[\w-]*)["']"#).captures(code)?;
    let is_flag = |word: &&str| {
        [declared.get(1), declared.get(2)].iter().flatten().any(|flag| flag.as_str() == *word)
    };
    let calls =
        workflows.split(['\n', '&', ';', '|']).filter_map(|command| command.split_once(script));
    let flags: Option<Vec<&str>> =
        calls.map(|(_, arguments)| arguments.split([' ', '"', '\'']).find(is_flag)).collect();
    flags?.pop().map(str::to_owned)
}

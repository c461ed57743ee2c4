//! What a log says of where its job came from: the commits that it checked out, and the pipeline
//! that dispatched it.

use std::collections::BTreeMap;

use regex::Regex;

use crate::recognize::{cut, regex};

const MAX_CHECKOUTS: usize = 16;
const MAX_ID_BYTES: usize = 100;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Origins {
    /// The commit of each repository. A later checkout replaces an earlier one.
    pub checkouts: BTreeMap<String, String>,
    /// The provider's id of the pipeline.
    pub parent: Option<String>,
    /// The repository whose commit actions/checkout has yet to print.
    syncing: Option<String>,
    expects_commit: bool,
}

impl Origins {
    pub(super) fn line(&mut self, line: &str, parent_pattern: Option<&Regex>) {
        if let Some(name) = line.strip_prefix("Syncing repository: ") {
            self.syncing = Some(cut(name, MAX_ID_BYTES).to_owned());
        } else if self.syncing.is_some() {
            self.read_checkout(line);
        }
        if self.parent.is_none()
            && let Some(id) = parent_pattern.and_then(|pattern| pattern.captures(line)?.get(1))
        {
            self.parent = Some(cut(id.as_str(), MAX_ID_BYTES).to_owned());
        }
    }

    fn read_checkout(&mut self, line: &str) {
        let is_answer = std::mem::take(&mut self.expects_commit);
        self.expects_commit = line.starts_with("[command]") && line.contains(" log -1 --format=");
        let commit = line.trim_matches('\'');
        if is_answer
            && regex!(r"^[0-9a-f]{40}$").is_match(commit)
            && self.checkouts.len() < MAX_CHECKOUTS
            && let Some(repository) = self.syncing.take()
        {
            self.checkouts.insert(repository, commit.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_checkout_gives_its_own_commit() {
        let (first, second) = ("a".repeat(40), "b".repeat(40));
        let pattern = Regex::new(r"^ +BUILT_BY: (\d+)$").unwrap();
        let mut origins = Origins::default();
        for line in [
            "Syncing repository: org/ci",
            &second,
            "[command]/usr/bin/git log -1 --format=%H",
            &first,
            "Syncing repository: org/code",
            r#"[command]"C:\Program Files\Git\bin\git.exe" log -1 --format='%H'"#,
            &format!("'{second}'"),
            "  BUILT_BY: 41",
            "  BUILT_BY: 42",
        ] {
            origins.line(line, Some(&pattern));
        }
        assert_eq!(
            origins.checkouts,
            [("org/ci".into(), first), ("org/code".into(), second)].into()
        );
        assert_eq!(origins.parent.as_deref(), Some("41"));
    }
}

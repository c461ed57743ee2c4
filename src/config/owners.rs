//! The people and teams that components belong to.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::source::check_name;
use crate::recognize::glob;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    name: String,
    #[serde(default)]
    members: Vec<String>,
    project: Option<String>,
    /// Patterns. Without any, the entry is for all of its project.
    #[serde(default)]
    components: Vec<String>,
}

impl Entry {
    fn covers(&self, project: &str, component: Option<&str>) -> bool {
        let is_in_project = self.project.as_deref().is_none_or(|own| own == project);
        if self.components.is_empty() {
            return self.project.is_some() && is_in_project;
        }
        is_in_project && component.is_some_and(|name| glob::matches_any(&self.components, name))
    }
}

pub struct Owners(Vec<Entry>);

impl Owners {
    pub(super) fn new(entries: Vec<Entry>) -> Result<Self> {
        for entry in &entries {
            for name in entry.members.iter().chain([&entry.name]) {
                check_name(name).map_err(|problem| anyhow!(problem)).context("[[owner]]")?;
            }
            let is_empty =
                entry.project.is_none() && entry.components.is_empty() && entry.members.is_empty();
            ensure!(
                !is_empty,
                "the [[owner]] {} needs components, a project or members",
                entry.name
            );
        }
        Ok(Self(entries))
    }

    /// The first entry that covers it counts.
    pub fn of(&self, project: &str, component: Option<&str>) -> Option<&str> {
        self.0.iter().find(|entry| entry.covers(project, component)).map(|entry| &*entry.name)
    }

    /// Those of results that come from these components. Imported results come from none.
    pub fn of_all(&self, project: &str, components: &[String]) -> Vec<&str> {
        match components {
            [] => Vec::from_iter(self.of(project, None)),
            _ => components.iter().filter_map(|name| self.of(project, Some(name))).collect(),
        }
    }

    /// Those of the entries, without their members.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| entry.name.as_str())
    }

    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|entry| &entry.members).map(String::as_str)
    }

    /// What belongs to a team is its members' concern, and the other way round.
    pub fn names_of(&self, name: &str) -> Names {
        let own = Names { own: name.to_owned(), related: BTreeSet::new() };
        let mut related = BTreeSet::new();
        for entry in &self.0 {
            if own.has_any([&entry.name]) {
                related.extend(entry.members.iter().cloned());
            } else if own.has_any(&entry.members) {
                related.insert(entry.name.clone());
            }
        }
        Names { related, ..own }
    }
}

/// A person with their teams, or a team with its members.
pub struct Names {
    own: String,
    pub related: BTreeSet<String>,
}

impl Names {
    /// People type names, so the case of letters does not count.
    pub fn has_any(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        names.into_iter().any(|name| {
            let name = name.as_ref().to_lowercase();
            self.related.iter().chain([&self.own]).any(|own| own.to_lowercase() == name)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    const SETTINGS: &str = "
        owner = [
            { name = 'blas', members = ['Lead', 'second'], components = ['*blas*'], project = 'rocm' },
            { name = 'io', components = ['rocdecode'] },
            { name = 'gardeners', members = ['lead'], project = 'rocm' },
        ]";

    #[test]
    fn the_first_entry_that_covers_a_component_owns_it() {
        let owners = Config::parse(SETTINGS, |_| None).unwrap().owners;
        assert_eq!(owners.of("rocm", Some("hipblaslt")), Some("blas"));
        assert_eq!(owners.of("rocm", Some("miopen")), Some("gardeners"));
        assert_eq!(owners.of("jax", Some("rocdecode")), Some("io"));
        assert_eq!(owners.of("jax", Some("rocblas")), None);
        assert_eq!(owners.of_all("rocm", &[]), ["gardeners"]);
    }

    #[test]
    fn a_person_shares_with_their_teams_but_not_with_other_members() {
        let owners = Config::parse(SETTINGS, |_| None).unwrap().owners;
        let (person, team) = (owners.names_of("LEAD"), owners.names_of("blas"));
        assert!(person.has_any(["blas"]) && person.has_any(["gardeners"]));
        assert!(!person.has_any(["second", "io"]));
        assert!(team.has_any(["second"]) && !team.has_any(["gardeners"]));
    }
}

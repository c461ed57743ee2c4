//! What a job ran with.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{capitalized, regex};

const MAX_FACTS: usize = 64;

/// Facts by name, such as `driver`, `torch` or `commit ROCm/TheRock`. It is stored as this JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// No log tells it. It is added where environments are compared.
    pub const POOL: &str = "pool";
    /// Several chips have `, ` between them.
    pub const CHIP: &str = "chip";
    pub const DRIVER: &str = "driver";
    pub const KERNEL: &str = "kernel";
    pub const IMAGE: &str = "image";
    pub const ROCM: &str = "rocm";
    /// A space and the repository may follow it.
    pub const COMMIT: &str = "commit";

    /// The facts of the machine, as opposed to those of the software on it.
    pub const OF_MACHINE: [&str; 4] = [Self::POOL, Self::CHIP, Self::DRIVER, Self::KERNEL];

    /// It replaces an earlier value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        let name = name.into();
        if self.0.len() < MAX_FACTS || self.0.contains_key(&name) {
            self.0.insert(name, value.into());
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn facts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Of two values for one fact the greater stays, so that the order of joining does not matter.
    pub fn join(&mut self, other: Self) {
        for (name, value) in other.0 {
            if self.get(&name) < Some(&value) {
                self.set(name, value);
            }
        }
    }

    pub fn overrule_with(&mut self, other: &Self) {
        other.facts().for_each(|(name, value)| self.set(name, value));
    }

    pub fn chips(&self) -> Vec<String> {
        let chips = self.get(Self::CHIP).into_iter().flat_map(|list| list.split(", "));
        chips.map(str::to_owned).collect()
    }

    /// Each fact's label and value, as pages show them.
    pub fn labelled(&self) -> Vec<(String, &str)> {
        let mut facts = Vec::from_iter(self.facts());
        facts.sort_by_key(|(name, _)| Self::rank(name));
        facts.into_iter().map(|(name, value)| (Self::label(name), value)).collect()
    }

    /// The machine comes first, then the software, and the commits last.
    pub fn rank(name: &str) -> usize {
        let first = [Self::POOL, Self::CHIP, Self::DRIVER, Self::KERNEL, Self::IMAGE, Self::ROCM];
        let other = first.len() + usize::from(Self::is_commit(name));
        first.iter().position(|own| *own == name).unwrap_or(other)
    }

    pub fn is_commit(name: &str) -> bool {
        name.split(' ').next() == Some(Self::COMMIT)
    }

    pub fn label(name: &str) -> String {
        match name {
            Self::ROCM => "ROCm".to_owned(),
            _ if Self::is_noun(name) => capitalized(name),
            other => other.strip_prefix("commit ").unwrap_or(other).to_owned(),
        }
    }

    /// As it starts a sentence.
    pub fn subject(name: &str) -> String {
        if Self::is_noun(name) { format!("The {name}") } else { Self::label(name) }
    }

    /// Any other is the name of a package or a repository.
    fn is_noun(name: &str) -> bool {
        Self::OF_MACHINE.contains(&name) || [Self::IMAGE, Self::COMMIT].contains(&name)
    }

    /// With hashes as short as people write them.
    pub fn brief(value: &str) -> String {
        regex!(r"\b([0-9a-f]{7})[0-9a-f]{33,}\b").replace_all(value, "$1").into_owned()
    }

    pub fn with_pool(mut self, pool: &str) -> Self {
        if !pool.is_empty() {
            self.0.insert(Self::POOL.to_owned(), pool.to_owned());
        }
        self
    }
}

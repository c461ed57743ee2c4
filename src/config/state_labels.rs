//! The labels that tell a pull request's state, by repository.

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Deserialize;

use super::{Config, Preset};
use crate::model::{RepoName, StateLabels};

/// A preset without its rules, whose regular expressions take time to compile.
#[derive(Deserialize)]
struct PresetLabels {
    source: Vec<SourceLabels>,
}

#[derive(Deserialize)]
struct SourceLabels {
    repo: RepoName,
    state_labels: Option<StateLabels>,
}

impl Config {
    /// Those of the repository's source, else those that any preset knows for it, in use or not:
    /// the original of a port is also fetched from a repository that is no source.
    pub fn state_labels(&self, repo: &str) -> Result<Option<StateLabels>> {
        if let Some(own) = self.source(repo).and_then(|source| source.state_labels.clone()) {
            return Ok(Some(own));
        }
        for preset in Preset::value_variants() {
            let file: PresetLabels =
                toml::from_str(preset.text()).context("a preset cannot be read")?;
            if let Some(source) = file.source.into_iter().find(|source| source.repo.is(repo)) {
                return Ok(source.state_labels);
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(settings: &str, repo: &str) -> Option<StateLabels> {
        Config::parse(settings, |_| None).unwrap().state_labels(repo).unwrap()
    }

    #[test]
    fn a_presets_repository_has_its_labels_unless_the_settings_give_others() {
        let bare = "[[source]]\nrepo = 'pytorch/pytorch'";
        for settings in ["", bare, "presets = ['pytorch']"] {
            assert_eq!(labels(settings, "PyTorch/pytorch").unwrap().landed[0], "Merged");
        }
        let without = format!("presets = ['pytorch']\n{bare}\nstate_labels = {{}}");
        assert_eq!(labels(&without, "pytorch/pytorch"), Some(StateLabels::default()));
        assert_eq!(labels("presets = ['pytorch']", "acme/lib"), None);
    }
}

//! Arguments that several commands take.

use anyhow::{Result, anyhow};

use crate::{
    config::{Config, Preset},
    model::{RepoName, Target},
};

#[derive(clap::Args)]
pub struct Sources {
    /// A repository to pull from, besides those of the settings file; repeats
    #[arg(long = "repo", value_name = "OWNER/NAME")]
    repos: Vec<RepoName>,
    /// Ready-made sources; repeats
    #[arg(long = "preset", value_name = "NAME")]
    presets: Vec<Preset>,
}

impl Sources {
    pub fn add_to(self, config: &mut Config) -> Result<()> {
        self.presets.into_iter().try_for_each(|preset| config.add_preset(preset))?;
        self.repos.into_iter().for_each(|repo| config.add_repository(repo));
        Ok(())
    }
}

pub const NO_SOURCE: &str = "there is nothing to pull from. Give --preset NAME or --repo OWNER/NAME, or add a [[source]] to gfxtriage.toml";

/// Not a value parser, since the settings can add targets.
pub fn target(config: &Config, text: &str) -> Result<Target> {
    config.targets.parse(text).map_err(|problem| anyhow!(problem))
}

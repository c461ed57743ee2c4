//! Arguments that several commands take.

use anyhow::{Result, anyhow};

use crate::{
    app::{
        filters::LaneFilter,
        scope::{Origin, Scope},
    },
    config::{Config, Preset},
    model::{Os, RepoName, Target},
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

/// Which lanes a list is of.
#[derive(clap::Args)]
pub struct Lanes {
    /// The test suite, such as pytorch or jax
    #[arg(long)]
    pub project: String,
    /// Only this target, with its chips or its family
    #[arg(long)]
    target: Option<String>,
    /// Only this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only this repository, or with `imported` the results that have none
    #[arg(long, value_name = "OWNER/NAME")]
    repository: Option<String>,
    /// Only this component
    #[arg(long)]
    component: Option<String>,
    /// Only this OS: linux or windows
    #[arg(long, value_parser = os)]
    os: Option<Os>,
}

impl Lanes {
    pub fn into_filter(self) -> Scope {
        let Self { project, target, branch, repository, component, os } = self;
        Scope {
            lanes: LaneFilter { project: Some(project), branch, target, component, os },
            origin: Origin { repository, pool: None },
        }
    }
}

pub fn os(text: &str) -> Result<Os> {
    Os::named(text).ok_or_else(|| anyhow!("write linux or windows"))
}

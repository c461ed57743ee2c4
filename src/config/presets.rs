//! Ready-made sources, in the users' own format.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Source, resolve_likes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// pytorch/pytorch and ROCm/pytorch
    Pytorch,
    /// jax-ml/jax, ROCm/jax and ROCm/rocm-jax
    Jax,
    /// ROCm/TheRock, rockrel, rocm-libraries and rocm-systems
    Therock,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    source: Vec<Source>,
}

impl Preset {
    pub fn text(self) -> &'static str {
        match self {
            Self::Pytorch => include_str!("../../presets/pytorch.toml"),
            Self::Jax => include_str!("../../presets/jax.toml"),
            Self::Therock => include_str!("../../presets/therock.toml"),
        }
    }

    pub(super) fn sources(self) -> Result<Vec<Source>> {
        let file: File = toml::from_str(self.text()).context("a preset cannot be read")?;
        resolve_likes(file.source)
    }
}

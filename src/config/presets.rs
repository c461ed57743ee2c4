//! Ready-made sources, in the users' own format.

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use serde::Deserialize;

use super::{Source, source::resolve_likes};
use crate::model::ScriptRunner;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// pytorch/pytorch and ROCm/pytorch
    Pytorch,
    /// jax-ml/jax, ROCm/jax and ROCm/rocm-jax
    Jax,
    /// ROCm/TheRock, rockrel, rocm-libraries and rocm-systems
    Therock,
    /// vllm-project/vllm, on Buildkite
    Vllm,
    /// sgl-project/sglang
    Sglang,
    /// triton-lang/triton
    Triton,
    /// ROCm/aiter
    Aiter,
    /// openxla/xla and ROCm/xla
    Xla,
    /// pytorch/ao
    Torchao,
    /// pytorch/FBGEMM
    Fbgemm,
}

#[derive(Deserialize)]
struct Sources {
    source: Vec<Source>,
}

#[derive(Deserialize)]
struct Runners {
    runner: Vec<ScriptRunner>,
}

impl Preset {
    pub fn text(self) -> &'static str {
        match self {
            Self::Pytorch => include_str!("../../presets/pytorch.toml"),
            Self::Jax => include_str!("../../presets/jax.toml"),
            Self::Therock => include_str!("../../presets/therock.toml"),
            Self::Vllm => include_str!("../../presets/vllm.toml"),
            Self::Sglang => include_str!("../../presets/sglang.toml"),
            Self::Triton => include_str!("../../presets/triton.toml"),
            Self::Aiter => include_str!("../../presets/aiter.toml"),
            Self::Xla => include_str!("../../presets/xla.toml"),
            Self::Torchao => include_str!("../../presets/torchao.toml"),
            Self::Fbgemm => include_str!("../../presets/fbgemm.toml"),
        }
    }

    pub(super) fn sources(self) -> Result<Vec<Source>> {
        let file: Sources = toml::from_str(self.text()).context("a preset cannot be read")?;
        resolve_likes(file.source)
    }
}

/// Checks the user's own runners, and adds those of all presets. A log shows by itself which runner
/// wrote it, so it reads the same in an import, and with or without the preset.
pub(super) fn with_runners(mut runners: Vec<ScriptRunner>) -> Result<Vec<ScriptRunner>> {
    let texts = Preset::value_variants().iter().map(|preset| preset.text());
    for text in texts.filter(|text| text.contains("[[runner]]")) {
        let mut file: Runners = toml::from_str(text).context("a preset cannot be read")?;
        file.runner.retain(|theirs| runners.iter().all(|own| own.name != theirs.name));
        runners.extend(file.runner);
    }
    for runner in &runners {
        runner.check().map_err(|problem| anyhow!("runner {}: {problem}", runner.name))?;
    }
    Ok(runners)
}

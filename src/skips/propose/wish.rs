//! What a person wants skipped.

use crate::{
    model::{Os, Target, TestName, text::file_name},
    recognize::{causes, regex},
};

#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub project: &'a str,
    pub test: &'a TestName,
    /// The function that its traceback names, if any does.
    pub function: Option<&'a str>,
    /// Empty: all.
    pub targets: &'a [Target],
    /// Those on which it fails. Empty: Linux.
    pub systems: &'a [Os],
    /// For the comment: the ticket and the error.
    pub note: &'a str,
}

/// One of the places that a wish is for.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// `None`: all.
    pub target: Option<&'a Target>,
    pub os: Os,
}

impl<'a> Wish<'a> {
    pub(super) fn places(&self) -> Vec<Place<'a>> {
        let systems = if self.systems.is_empty() { &[Os::Linux] } else { self.systems };
        let mut targets = Vec::from_iter(self.targets.iter().map(Some));
        targets.resize(targets.len().max(1), None);
        let on = |target| systems.iter().map(move |&os| Place { target, os });
        targets.into_iter().flat_map(on).collect()
    }

    /// Whether its project is named after that framework, as `rocm-jax` is after `jax`.
    pub(super) fn is_of(&self, framework: &str) -> bool {
        self.project.to_lowercase().contains(framework)
    }

    /// The name of the test in its source.
    pub(super) fn function(&self) -> String {
        self.function.map_or_else(|| causes::test_function(self.test), str::to_owned)
    }

    /// PyTorch adds the device to a class's name.
    pub(super) fn class(&self) -> String {
        regex!(r"(CUDA|CPU)$").replace(self.test.class(), "").into_owned()
    }

    /// The label of its file in TheRock's lists for PyTorch.
    pub(super) fn module(&self) -> &str {
        file_name(&self.test.file).trim_start_matches("test_").trim_end_matches(".py")
    }
}

/// The name that TheRock's jobs for the target go by.
pub fn job_family(target: &Target) -> String {
    match target.as_str() {
        "gfx942" | "gfx94X" => "gfx94X-dcgpu".to_owned(),
        "gfx950" => "gfx950-dcgpu".to_owned(),
        "gfx1250" | "gfx125X" => "gfx125X-dcgpu".to_owned(),
        chip if chip.starts_with("gfx110") => "gfx110X-all".to_owned(),
        chip if chip.starts_with("gfx120") => "gfx120X-all".to_owned(),
        other => other.to_owned(),
    }
}

/// A key of TheRock's lists for JAX, which must be a part of the family's name.
pub fn family_prefix(target: &Target) -> String {
    job_family(target).split(['X', '-']).next().unwrap_or_default().to_owned()
}

/// As a string of JSON, which Python, TOML and YAML read too.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

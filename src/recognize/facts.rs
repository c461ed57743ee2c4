//! The names of an environment's facts, and the values that each can have.

use super::regex;
use crate::model::Environment;

const MAX_NAME_BYTES: usize = 120;
const MAX_VALUE_BYTES: usize = 200;

/// The packages that are worth knowing, of the hundreds that pip installs.
const FRAMEWORKS: [&str; 14] = [
    "aiter",
    "amd-aiter",
    "fbgemm-gpu",
    "hip",
    "jax",
    "jaxlib",
    "pytorch-triton-rocm",
    "sglang",
    "tensorflow-rocm",
    "torch",
    "torchao",
    "triton",
    "triton-rocm",
    "vllm",
];

/// Our name for a fact that a package, a report's property or a person calls so.
pub fn known_name(written: &str) -> Option<&'static str> {
    let name = written.trim().to_lowercase().replace(['_', '.', ' '], "-");
    let name = name.strip_suffix("-version").unwrap_or(&name);
    Some(match name {
        "chip" | "gpu" | "gpus" | "gfx" | "gfx-arch" | "gpu-arch" | "gcn-arch" => Environment::CHIP,
        "driver" | "gpu-driver" | "amdgpu" | "amdgpu-driver" => Environment::DRIVER,
        "kernel" | "os-kernel" => Environment::KERNEL,
        "image" | "docker-image" | "container" | "container-image" => Environment::IMAGE,
        "rocm" | "rocm-sdk-core" => Environment::ROCM,
        "commit" | "git-commit" | "git-sha" => Environment::COMMIT,
        "pytorch" => "torch",
        other => FRAMEWORKS.into_iter().find(|package| *package == other)?,
    })
}

/// Takes in a fact of any name. Returns false if the name or the value is one that it cannot have.
pub fn note(environment: &mut Environment, name: &str, value: &str) -> bool {
    let is_text = |text: &str, limit| {
        !text.is_empty() && text.len() <= limit && !text.contains(char::is_control)
    };
    let (name, value) = (name.trim(), value.trim());
    if !is_text(name, MAX_NAME_BYTES) || !is_text(value, MAX_VALUE_BYTES) {
        return false;
    }
    let known = known_name(name);
    let value = match known {
        Some(Environment::CHIP) => chips(value),
        Some(Environment::COMMIT) => shaped(value, regex!("^[0-9a-f]{7,64}$")),
        Some(Environment::IMAGE) => shaped(value, regex!(r"^\w[\w.:/@+-]*$")),
        Some(_) => {
            shaped(value, regex!(r"^\d{1,4}(\.\d{1,9}){1,4}([a-zA-Z_.+~-][\w.+~-]{0,60})?$"))
        }
        None => Some(value.to_owned()),
    };
    value.map(|value| environment.set(known.unwrap_or(name), value)).is_some()
}

/// As [`note`], for a source that is full of other things, such as a report's properties.
pub fn note_if_known(environment: &mut Environment, name: &str, value: &str) {
    if known_name(name).is_some() {
        note(environment, name, value);
    }
}

/// `NAME=VALUE`, as a person gives it.
pub fn parse_pair(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    pair.ok_or_else(|| "write a fact as NAME=VALUE, such as driver=6.16.13".to_owned())
}

fn shaped(value: &str, shape: &regex::Regex) -> Option<String> {
    shape.is_match(value).then(|| value.to_owned())
}

/// Without features, such as `:xnack-`.
fn chips(value: &str) -> Option<String> {
    let named = regex!(r"\bgfx[0-9a-f]{3,4}\b").find_iter(value).map(|chip| chip.as_str());
    let distinct = Vec::from_iter(std::collections::BTreeSet::from_iter(named));
    (!distinct.is_empty()).then(|| distinct.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noted(name: &str, value: &str) -> Option<String> {
        let mut environment = Environment::default();
        note(&mut environment, name, value);
        environment.facts().next().map(|(name, value)| format!("{name}={value}"))
    }

    #[test]
    fn a_fact_has_one_name_and_a_value_that_fits_it() {
        for (name, value, expected) in [
            ("ROCM_VERSION", " 7.11.0a20260114", "rocm=7.11.0a20260114"),
            ("PyTorch version", "2.9.1+rocm7.1", "torch=2.9.1+rocm7.1"),
            ("gpu_arch", "gfx942:sramecc+:xnack- gfx942", "chip=gfx942"),
            ("Firmware", "MEC 177", "Firmware=MEC 177"),
        ] {
            assert_eq!(noted(name, value).as_deref(), Some(expected));
        }
    }

    #[test]
    fn an_absurd_version_is_left_out() {
        let long = format!("6.{}", "1".repeat(300));
        for value in ["", "N/A", "-6.1", "${DRIVER}", "6", "6.1\0", "99999999.1", &long] {
            assert_eq!(noted("driver", value), None, "{value}");
        }
    }
}

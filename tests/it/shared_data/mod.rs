//! Tests on real data, which is other people's and so not in this repository.

mod github;
mod jax_runs;
mod jax_times;
mod samples;
mod vllm_nights;

use std::path::PathBuf;

use serde_json::Value;

/// A path under the folder that `GFXTRIAGE_TEST_DATA` names.
fn data(path: &str) -> PathBuf {
    let folder = std::env::var_os("GFXTRIAGE_TEST_DATA")
        .expect("GFXTRIAGE_TEST_DATA names the folder of real data");
    PathBuf::from(folder)
        .join(path)
        .canonicalize()
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn quoted(path: &str) -> String {
    shlex::try_quote(data(path).to_str().unwrap()).unwrap().into_owned()
}

fn json(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(data(path)).unwrap()).unwrap()
}

fn json_lines(path: &str) -> Vec<Value> {
    std::fs::read_to_string(data(path))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn sorted(list: &Value) -> Vec<&str> {
    let mut items: Vec<&str> =
        list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect();
    items.sort_unstable();
    items
}

//! A file per kind of list, but for those in Python.

pub mod bazel_targets;
pub mod disabled_tests;
pub mod hip_disabled_tests;
pub mod hip_test_configs;
pub mod iree_configs;
pub mod known_bugs;
pub mod pytest_ini;
pub mod pytest_toml;
pub mod shell;
pub mod test_categories;
pub mod workflow;
pub(super) mod yaml;

//! Lanes, runs, reports and the outcome of each test.

pub mod class_files;
pub mod completeness;
pub mod diffs;
pub mod lanes;
pub mod name_index;
pub(super) mod names;
pub mod outcomes;
pub mod overview;
pub mod run_details;
mod run_index;
pub mod runs;
pub mod search;
pub(super) mod sets;
pub mod settling;
pub mod slowdowns;
pub mod tests;
pub(super) mod timed_tests;
pub mod times;

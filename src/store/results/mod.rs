//! Lanes, runs, reports and the outcome of each test.

pub mod completeness;
pub mod diffs;
pub mod lanes;
pub mod moves;
pub mod name_index;
mod names;
pub mod outcomes;
pub mod overview;
pub mod reports;
pub mod run_details;
mod run_index;
pub mod runs;
pub mod search;
mod sets;
pub mod tests;

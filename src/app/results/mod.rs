//! Lanes, runs and tests.

pub mod compare;
pub mod lane_states;
pub mod latest_changes;
mod named_pages;
pub mod overview;
pub mod run;
pub mod runs;
pub mod search;
pub mod slow;
pub mod target;
pub mod targets;
pub mod test;
pub mod test_rows;

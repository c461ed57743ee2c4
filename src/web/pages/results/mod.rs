//! The overview, targets, runs and tests.

pub mod compare;
mod links;
pub mod overview;
pub mod run;
pub mod runs;
pub mod search;
pub mod slow;
pub mod target;
pub mod targets;
pub mod test;

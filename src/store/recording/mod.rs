//! Writes results, and in the same transaction mends all that other subjects derive from them.

pub mod lane_facts;
pub mod lost_jobs;
pub mod moves;
pub mod reports;

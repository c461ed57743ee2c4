//! Writes results, and in the same transaction mends all that other subjects derive from them.

mod failure_rows;
pub mod lane_facts;
pub mod lost_jobs;
pub mod moves;
pub mod reports;

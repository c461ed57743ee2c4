//! Files and archives to stored runs and skips: the one path for sync and import.

pub mod class_files;
pub mod files;
pub mod import;
pub mod job_outcomes;
pub mod job_results;
pub mod judging;
mod metered;
pub mod old_jobs;
pub mod parity;
pub mod placement;
pub mod replace;
#[cfg(test)]
mod report_properties;
mod reported_skips;
pub mod retention;
mod search;
pub mod skip_scan;
mod skip_trials;
pub mod source_tree;
mod spool;

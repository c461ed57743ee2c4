//! Reports, runs and the pages that show them.

pub mod import;
pub mod job_logs;
pub mod limits;
pub mod pages;
pub mod reports;

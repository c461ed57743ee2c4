//! Reports, runs and the pages that show them.

pub mod any_order;
mod finding;
mod import;
pub mod job_logs;
pub mod limits;
mod misreads;
pub mod pages;
pub mod reports;
mod times;

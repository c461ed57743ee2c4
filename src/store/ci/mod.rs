//! Repositories, their commits, and what CI ran on them.

pub mod artifacts;
pub mod bumps;
pub mod commit_messages;
pub mod commits;
pub mod environments;
pub mod feeds;
pub mod grids;
pub mod http_pages;
pub mod job_details;
pub mod job_places;
pub mod job_rows;
pub mod job_times;
pub mod jobs;
pub mod machines;
pub mod origins;
pub mod pipelines;
pub mod quotas;
pub mod rechecks;
pub mod report_jobs;
pub mod repositories;
pub mod rule_checks;
pub mod runners;
pub mod wholes;

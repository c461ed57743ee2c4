//! Repositories, their commits, and what CI ran on them.

pub mod artifacts;
pub mod commit_messages;
pub mod commits;
pub mod grids;
pub mod http_pages;
pub mod job_details;
pub mod job_places;
pub mod job_rows;
pub mod jobs;
pub mod origins;
pub mod pipelines;
pub mod quotas;
pub mod rechecks;
pub mod repositories;
pub mod runners;
pub mod wholes;

//! Repositories, their commits, and what CI ran on them.

pub mod artifacts;
pub mod commit_messages;
pub mod commits;
pub mod http_pages;
pub mod jobs;
pub mod pipelines;
pub mod quotas;
pub mod repositories;
pub mod runners;

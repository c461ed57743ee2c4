//! The services that the product reads, each with lenient types of its own.

pub mod chat;
pub mod git;
pub mod github;
pub mod jira;
pub mod storage;
mod transport;
pub mod upload;

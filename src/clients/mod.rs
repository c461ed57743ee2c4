//! The services that the product reads, each with lenient types of its own.

pub mod buildkite;
pub mod chat;
mod ci;
pub mod git;
pub mod github;
pub mod jenkins;
pub mod jira;
pub mod rest;
pub mod storage;
mod transport;
pub mod upload;

pub use ci::CiClients;

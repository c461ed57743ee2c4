//! The services that CI runs on. Each turns its service into pipelines and jobs, in tasks of its
//! own that the worker queues, runs and retries.
//!
//! A task stores its results and queues its follow-ups in one transaction, and is deleted only
//! afterwards. So a worker can be killed at any point: the task runs again, to the same end.

pub mod buildkite;
mod content;
mod feeds;
mod gathered;
pub mod github;
mod interface;
pub mod jenkins;
mod queueing;

pub use interface::{Limits, Provider, Remedy};

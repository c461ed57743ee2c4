//! Pull requests, their ports, and the tests that they name or fail.

pub mod backports;
pub mod changes;
pub mod comments;
pub mod failed_tests;
pub mod named_tests;
pub mod pull_requests;
pub mod stamps;
pub mod summaries;

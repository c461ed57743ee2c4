//! Pull requests and backports.

pub mod backports;
pub mod pull_requests;

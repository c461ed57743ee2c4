//! The outside services, each with lenient wire types of its own.

pub mod git;
pub mod github;

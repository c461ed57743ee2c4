//! A stand-in GitHub, and made-up history for it to serve. The tests use the same stand-in.

pub mod git_history;
pub mod sample;
pub mod standin;
pub mod world;

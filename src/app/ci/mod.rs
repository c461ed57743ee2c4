//! The machines that CI runs on.

pub mod polling;
pub mod runners;

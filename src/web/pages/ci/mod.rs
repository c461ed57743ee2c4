//! The machines that CI runs on.

pub mod runners;

//! Pull requests and backports.

pub mod backports;
pub mod list;
mod marks;
pub mod pull;

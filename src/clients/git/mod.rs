//! The `git` program, which blocks. It is used rather than a library for the user's own set-up:
//! credentials, proxies and certificates.

pub mod history;
mod mirror;
mod repo;
pub mod submodules;
mod writing;

pub use repo::{Repo, version};

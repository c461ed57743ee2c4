//! The rules about pull requests.

pub mod backports;
pub mod baseline;
pub mod changes;
pub mod claim;
pub mod headline;
pub mod state;
pub mod verdict;

#[cfg(test)]
mod examples;

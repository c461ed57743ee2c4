//! Skips, the tests that they cover, their evidence and their findings.

pub mod coverage;
pub mod details;
pub mod edits;
mod entries;
pub mod evidence;
pub mod files;
pub mod findings;
pub mod hiding;
pub mod homes;
pub mod ledger;
pub mod lists;
pub mod pulls;
pub mod reasons;
pub mod requests;
pub mod tickets;
pub mod trials;

//! Skips, from their lists to their findings.

pub mod findings;
pub mod lists;
pub mod pages;
pub mod real_pytest;

//! Skips, from their lists to their findings.

pub mod findings;
pub mod lists;
pub mod pages;
pub mod patches;
pub mod real_pytest;
pub mod trials;

//! The skip ledger: what is not being tested, why, and whether that is still right.

pub mod details;
pub mod edit;
pub mod ledger;
pub mod proposal;
pub mod scan;
pub mod sheet;

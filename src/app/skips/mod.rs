//! The skip ledger: what is not being tested, why, and whether that is still right.

pub mod details;
pub mod edit;
pub mod figures;
mod homes;
pub mod import;
pub mod ledger;
pub mod offer;
pub mod proposal;
pub mod scan;
pub mod sheet;
pub mod ticked;
pub mod trial;
pub mod verdicts;

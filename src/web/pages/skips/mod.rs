//! The skip ledger.

pub mod ledger;
pub mod new_skip;
pub mod skip;

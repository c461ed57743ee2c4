//! The skip ledger.

pub mod ledger;
pub mod marks;
pub mod new_skip;
pub mod skip;

//! The skip ledger.

pub mod ledger;
pub mod marks;
pub mod new_skip;
mod offers;
pub mod skip;
pub mod trial;

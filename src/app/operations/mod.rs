//! Running the product: its status, access, audit trail and upkeep.

pub mod audit;
pub mod backfill;
pub mod feeds;
pub mod keeping;
pub mod sessions;
pub mod status;
pub mod tokens;
pub mod uploads;

//! Running the product: its status, access, audit trail and upkeep.

pub mod audit;

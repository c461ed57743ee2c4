//! How the product itself is doing, and who changed what.

pub mod audit;
pub mod status;

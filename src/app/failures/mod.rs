//! The inbox, causes, known issues and tickets.

pub mod cause;
pub mod edit;
pub mod filing;
pub mod inbox;
pub mod known_issue;
mod on_pulls;
mod onset;
pub mod open;
pub mod prefilled;
pub mod ranking;
pub mod receipt;
pub mod rows;
pub mod rule_input;
pub mod selection;
pub mod tickets;
mod write_up;

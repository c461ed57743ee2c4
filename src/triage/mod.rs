//! History to verdicts. Pure: no I/O, and time is passed in.

pub mod behaviour;
pub mod cadence;
pub mod categories;
pub mod decisions;
pub mod diagnosis;
pub mod diff;
pub mod flakiness;
pub mod machine;
pub mod parity;
pub mod parity_basis;
mod parity_configs;
pub mod pulls;
pub mod reach;
pub mod retries;
pub mod skip_age;
pub mod skip_evidence;
pub mod skip_explanation;
pub mod skip_findings;
pub mod skip_identity;
pub mod skip_scope;
pub mod statistics;
pub mod streak;
pub mod ticket_flags;
pub mod variants;
pub mod week_changes;
pub mod week_lanes;

//! History to verdicts. Pure: no I/O, and time is passed in.

pub mod cadence;
pub mod diff;
pub mod retries;
pub mod skip_evidence;
pub mod skip_findings;
pub mod skip_scope;
pub mod streak;

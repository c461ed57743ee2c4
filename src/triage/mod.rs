//! History to verdicts. Pure: no I/O, and time is passed in.

pub mod diff;
pub mod retries;
pub mod streak;

//! The overview, targets, runs and tests.

pub mod test_rows;

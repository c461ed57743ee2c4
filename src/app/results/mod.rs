//! The overview, targets, runs and tests.

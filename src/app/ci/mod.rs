//! The machines that CI runs on.

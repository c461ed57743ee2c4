//! The weekly review, and parity with CUDA.

pub mod annotations;
pub mod categories;
pub mod parity;
pub mod review;
pub mod review_tests;
pub mod weeks;

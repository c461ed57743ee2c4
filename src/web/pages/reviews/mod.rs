//! The weekly review, and parity with CUDA.

pub mod annotations;
pub mod categories;
pub mod export;
pub mod parity;
mod parity_target;
pub mod review;
mod review_body;
pub mod review_tests;
pub mod weeks;

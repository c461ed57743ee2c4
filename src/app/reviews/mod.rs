//! The weekly review, and parity with CUDA.

pub mod parity;
pub mod weekly;

pub use self::weekly::review::{load, prepare};

//! The weekly review, and parity with CUDA.

mod decisions;
mod kept_figures;
pub mod parity;
mod tables;
pub mod weekly;

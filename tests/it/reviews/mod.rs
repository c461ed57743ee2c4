//! The weekly review, and parity with CUDA.

mod kept_figures;
pub mod parity;
pub mod weekly;

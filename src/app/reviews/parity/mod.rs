//! Parity with CUDA, and the rules and annotations by which people sort what is lacking.

mod annotation_table;
pub mod annotations;
pub mod categories;
pub mod gaps;
pub mod overview;
pub mod project;
pub mod report;
pub mod sheet;
mod slower;

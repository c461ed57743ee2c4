//! Weekly reviews, their figures, and parity with CUDA.

pub mod annotations;
pub mod category_rules;
pub mod cause_facts;
pub mod closed_reviews;
pub mod decisions;
pub mod flakier;
pub mod job_causes;
pub mod parity;
pub mod parity_runs;
pub mod week_changes;
pub mod week_lanes;

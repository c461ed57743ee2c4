//! Pulling from CI.

pub mod checks;
pub mod job_failures;
pub mod pipelines;
pub mod presets;
pub mod recovery;
pub mod rules;
pub mod sync;
pub mod sync_faults;
pub mod upgrade;

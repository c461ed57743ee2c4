//! Pulling from CI.

pub mod checks;
mod environments;
pub mod job_failures;
mod mirrors;
pub mod pipelines;
pub mod presets;
mod queue;
mod quota;
pub mod recovery;
pub mod rules;
pub mod sync;
pub mod sync_faults;
pub mod upgrade;

//! Pulling from CI.

pub mod buildkite;
mod buildkite_faults;
pub mod checks;
mod environments;
mod jenkins;
pub mod job_failures;
mod mirrors;
pub mod pipelines;
pub mod presets;
mod queue;
mod quota;
pub mod recovery;
mod rule_health;
pub mod rules;
pub mod sync;
pub mod sync_faults;
pub mod upgrade;
mod wider_presets;

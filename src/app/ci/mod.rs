//! Pipelines, their jobs and components, and the machines that they run on.

pub mod blocks;
pub mod bumps;
pub mod changes;
pub mod component;
pub mod components;
pub(super) mod grids;
pub mod job;
pub mod job_times;
pub mod open_jobs;
pub mod pipelines;
pub mod polling;
pub mod rule_health;
pub mod runners;
pub mod sign_off;
pub mod table;

pub use crate::{
    store::ci::wholes::Whole,
    triage::grid::{Cell, CellState, Grid},
};

//! Pipelines, their jobs and components, and the machines that they run on.

pub mod component;
pub mod components;
pub mod grid;
pub mod job;
pub mod open_jobs;
pub mod pipeline;
pub mod pipelines;
pub mod runners;

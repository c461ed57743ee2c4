//! Causes, known issues and tickets.

mod trackers;
mod triage;

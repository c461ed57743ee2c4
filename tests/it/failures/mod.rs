//! Causes, known issues and tickets.

mod edits;
mod filing;
mod trackers;
mod triage;

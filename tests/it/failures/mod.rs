//! Causes, known issues and tickets.

mod edits;
mod filing;
mod stale_pages;
mod trackers;
mod triage;

//! Causes, known issues and tickets.

mod bumps;
mod edits;
mod filing;
mod stale_pages;
mod trackers;
mod triage;

//! The one integration test binary. Tests run the real program against real Postgres and the
//! stand-in GitHub.

mod access;
mod api;
mod browser;
mod checks;
mod deployment;
mod doctor;
mod import;
mod job_logs;
mod keeping;
mod layers;
mod limits;
mod looks;
mod pages;
mod parity;
mod presets;
mod private_postgres;
mod promises;
mod pulls;
mod real_pytest;
mod recovery;
mod reports;
mod reviews;
mod rules;
mod shared_data;
mod skip_findings;
mod skip_pages;
mod skips;
mod stories;
mod support;
mod sync;
mod sync_faults;
mod trackers;
mod triage;

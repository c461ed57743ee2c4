//! All SQL, a file per subject, and the private Postgres.
//!
//! Functions take a connection, so they work inside and outside a transaction.

pub mod annotations;
pub mod artifacts;
pub mod backports;
pub mod backup;
pub mod category_rules;
pub mod cause_edits;
pub mod causes;
pub mod changes;
pub mod commits;
mod completeness;
mod connect;
pub mod counts;
pub mod coverage;
pub mod credentials;
pub mod decisions;
pub mod diagnosis;
pub mod diffs;
pub mod events;
pub mod failures;
pub mod flakier;
pub mod http_pages;
pub mod inbox;
pub mod incidents;
pub mod jobs;
mod kept;
pub mod known_issues;
pub mod lanes;
pub mod lost_jobs;
pub mod memo;
pub mod moves;
mod name_index;
mod names;
mod open_failures;
pub mod outcomes;
pub mod overview;
pub mod parity;
pub mod parity_runs;
pub mod private;
pub mod pull_details;
pub mod pull_failures;
pub mod pull_report;
pub mod pull_tests;
pub mod pulls;
pub mod regrouping;
pub mod reports;
pub mod repositories;
pub mod retention;
pub mod reviews;
pub mod run_details;
mod run_index;
pub mod runners;
pub mod runs;
pub mod search;
mod sets;
pub mod sightings;
pub mod skip_details;
pub mod skip_edits;
pub mod skip_evidence;
pub mod skip_findings;
pub mod skip_ledger;
pub mod skip_lists;
pub mod skip_reasons;
pub mod status;
pub mod tasks;
pub mod tests;
pub mod ticket_states;
pub mod tickets;
pub mod until_write;
pub mod week_changes;
pub mod week_lanes;
pub mod workflow_runs;

pub use connect::{ScratchDatabase, Store, is_outage};

pub type Db = sqlx::PgConnection;
pub type Result<T> = sqlx::Result<T>;

/// A slice of a list.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub offset: i64,
    pub limit: i64,
}

impl Window {
    pub const ALL: Self = Self { offset: 0, limit: i64::MAX };

    pub fn of<T>(self, all: &[T]) -> &[T] {
        let rest = all.get(self.offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(self.limit as usize)]
    }
}

/// The first argument of each advisory lock, which keeps their uses apart.
#[derive(Clone, Copy)]
enum LockClass {
    Project = 0x6766_7801,
    Worker,
    Scratch,
    Regrouping,
    Review,
}

fn hash64(parts: &[&str]) -> i64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(&[0]);
    }
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    i64::from_be_bytes(bytes)
}

fn target_names(targets: Option<&[crate::model::Target]>) -> Option<Vec<&str>> {
    targets.map(|targets| targets.iter().map(|target| target.as_str()).collect())
}

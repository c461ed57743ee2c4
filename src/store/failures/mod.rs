//! Open failures, their causes, known issues and tickets.

pub mod bump_evidence;
pub mod catches;
pub mod cause_counts;
pub mod cause_edits;
pub mod causes;
pub mod diagnosis;
pub mod filings;
pub mod inbox;
pub mod issue_edits;
pub mod known_issues;
pub mod links;
pub mod occurrences;
pub mod onsets;
pub mod open_counts;
pub mod open_failures;
pub(super) mod pools;
pub mod regrouping;
mod sampling;
pub mod search;
pub mod sightings;
pub mod streaks;
pub mod ticket_states;
pub mod tickets;
pub mod undo;

//! Open failures, their causes, known issues and tickets.

pub mod cause_edits;
pub mod causes;
pub mod counts;
pub mod diagnosis;
pub mod inbox;
pub mod known_issues;
pub mod open_failures;
pub mod regrouping;
pub mod search;
pub mod sightings;
pub mod streaks;
pub mod ticket_states;
pub mod tickets;

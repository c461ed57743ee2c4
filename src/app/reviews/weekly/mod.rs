//! The weekly review: from stored results to what a meeting reads and decides.
//!
//! [`review`] takes a survey of the week, and has each section's file write its part of the
//! [`document`] from it.

mod blind_spots;
mod causes;
mod coverage;
mod deciding;
pub mod document;
pub mod export;
mod failures;
mod figures;
mod follow_up;
pub mod meeting;
pub mod preparing;
mod recoveries;
pub mod review;
mod since;
mod skip_item;
mod skips;
mod summary;
mod survey;
pub mod tests_behind;
mod time;
mod tracking;
mod trials;
pub mod weeks;

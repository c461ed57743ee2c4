//! How urgent a piece of a worker's work is.

/// The kinds of work, the most urgent first. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[repr(i16)]
pub enum TaskClass {
    Poll = 10,
    /// It works in its source's git mirror, which takes one task at a time.
    Git = 20,
    BranchResults = 30,
    PullResults = 40,
    /// What a pull request's commits and comments tell.
    PullFacts = 50,
    /// Whatever was old when it was first seen. It gets only a part of the quota.
    Backfill = 60,
    /// Another look at checks that may not have ended.
    Recheck = 70,
}

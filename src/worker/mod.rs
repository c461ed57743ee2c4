//! Works through the queue of the providers' tasks in Postgres, and does the upkeep on timers.

mod announcements;
mod bulletin;
mod comments;
mod polling;
mod review_post;
mod runner;
mod tickets;
mod timer;
mod turns;
mod upkeep;

pub use self::{polling::Worker, upkeep::Upkeep};

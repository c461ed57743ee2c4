//! The one integration test binary. Tests run the real program against real Postgres and the
//! stand-in GitHub.

mod browser;
mod ci;
mod counts;
mod failures;
mod first_visit;
mod hurried;
mod layers;
mod looks;
mod operations;
mod owners;
mod promises;
mod pulls;
mod results;
mod reviews;
mod shared_data;
mod skips;
mod stories;
mod support;

//! The one integration test binary. Tests run the real program against real Postgres and the
//! stand-in GitHub.

mod browser;
mod import;
mod pages;
mod private_postgres;
mod reports;
mod shared_data;
mod skips;
mod support;
mod sync;
mod sync_faults;

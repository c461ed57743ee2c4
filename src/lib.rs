//! Test triage for ROCm CI: failures, skips, tickets and branches, joined per gfx target.
//!
//! The product's interfaces are its command line and its pages. This library offers only
//! [`main`]; docs/architecture.md maps the modules behind it.

mod app;
mod cli;
mod clients;
mod config;
mod demo;
mod ingest;
mod model;
mod postgres;
mod providers;
mod recognize;
mod reports;
mod skips;
mod store;
mod triage;
mod web;
mod worker;

pub use cli::main;

/// For this crate's own tests and benchmarks. It is no interface, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        clients::github::{Page, checks, wire},
        config::Config,
        demo::{git_history, standin, world},
        ingest::judging::catch_up,
        model::{
            KnownIssue, Lane, NewRun, Outcome, ProviderName, Pull, Purpose, Report, TaskClass,
            TestResult, Took,
        },
        store::{
            ScratchDatabase, Store, ci::repositories, failures::issue_edits, operations::tasks,
            pulls::pull_requests, recording::reports,
        },
        triage::retries::Attempt,
    };

    pub mod postgres {
        pub use crate::postgres::{PrivatePostgres, Settings};
    }
}

//! Pull requests, their changes, and backports.

pub mod assessment;
pub mod backports;
pub mod edit;
mod failures;
pub mod list;
pub mod markdown;
mod name;
mod named_tests;
pub mod report;
mod suspects;

pub use self::name::{PullAddress, PullName};
pub use crate::triage::pulls::{
    backports::Presence, claim::Claim, headline::Standing, verdict::Verdict,
};

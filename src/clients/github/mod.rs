//! GitHub's REST API. octocrab authenticates and carries the requests; answers are read here,
//! since its own models drop fields that matter and refuse rows that GitHub really sends.

mod answer;
mod app;
pub mod checks;
mod client;
mod connection;
mod credentials;
mod download;
mod error;
mod limits;
pub mod sign_in;
pub mod wire;

pub use self::{
    answer::Page,
    client::GitHub,
    error::{Error, Pause, or_none},
};

//! Pull requests and their ports.

mod lists;
mod pull_requests;
mod state_labels;

//! Pull requests and their ports.

mod pull_requests;
mod state_labels;

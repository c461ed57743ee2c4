//! Running the product for a team.

mod access;
pub mod api;
mod app_tokens;
mod deployment;
mod doctor;
mod keeping;
mod private_postgres;
mod status;
mod staying_up;
mod upkeep;

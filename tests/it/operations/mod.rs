//! Running the product for a team.

mod access;
mod api;
mod deployment;
mod doctor;
mod keeping;
mod private_postgres;
mod status;

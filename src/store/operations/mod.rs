//! What it takes to run the product: access, the queue, backups and retention.

pub mod audit;
pub mod backfills;
pub mod backup;
pub mod credentials;
pub mod incidents;
pub mod people;
pub mod prompts;
pub mod retention;
pub mod status;
pub mod tasks;

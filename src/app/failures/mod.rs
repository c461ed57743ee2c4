//! The inbox, causes, known issues and tickets.

pub mod rows;

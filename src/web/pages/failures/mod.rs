//! The inbox, causes, known issues and tickets.

pub mod cause;
pub mod filing;
pub mod inbox;
pub mod known_issue;
pub mod marks;
mod matrix;
pub mod rows;
pub mod tickets;
mod timeline;

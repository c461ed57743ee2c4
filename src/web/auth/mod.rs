//! Who is asking, and what they may do.

pub mod cookies;
pub mod guard;
mod headers;
mod identity;
pub mod sign_in;
pub mod visitor;

//! What is kept so as not to be worked out again.

pub mod kept;
pub mod memo;
pub mod until_write;

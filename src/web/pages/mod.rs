//! The pages: a handler and a template each, in a folder per subject.

pub mod charts;
mod choices;
pub mod ci;
pub mod deeds;
pub mod failures;
pub mod files;
pub mod format;
pub mod forms;
pub mod frame;
pub mod glossary;
pub mod help;
mod mentions;
pub mod mine;
mod navigation;
pub mod operations;
pub mod pulls;
pub mod results;
pub mod reviews;
pub mod skips;
pub mod sparkline;

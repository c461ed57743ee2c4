//! Finds targets, tickets, pull requests and causes in text. Pure.

pub mod causes;
pub mod errors;
pub mod facts;
mod gfx_table;
pub mod glob;
pub mod jobs;
pub mod markdown;
pub mod pasted;
pub mod ports;
pub mod pulls;
pub mod repro;
pub mod submodules;
mod targets;
pub mod test_query;
mod tickets;
pub mod time;

pub use targets::{Chip, Targets};
pub use tickets::{TicketFinder, TicketScope};

pub(crate) use crate::model::text::{cut, regex};

/// Whether a skip's message says that ROCm is why, and not that the test is for ROCm alone.
pub fn blames_rocm(message: &str) -> bool {
    let needs_it = regex!(
        r"(?ix) \b( only | non-rocm | requires? | required | needs? | must\ be | no\ rocm
        | not\ (found|installed|set|rocm) | (rocm|hip)(\ \w+)?\ (is\ )?(not\ |un)available
        | (rocm|hip)-specific | cuda\ (or|and)\ rocm | amd-\w+ | amd\ cpus? )\b"
    );
    let names_it = regex!(
        r"(?i)\brocm\b|IfRocm|\bamd\b|\bhip(\b|blas|sparse|solver|fft)|\bgfx\d|\bmi\d{3}|\bnavi\d|\bmiopen"
    );
    names_it.is_match(message) && (message.contains("IfRocm") || !needs_it.is_match(message))
}

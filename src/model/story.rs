//! Something to try in the demo.

pub struct Story {
    /// What a person wants to do.
    pub task: &'static str,
    /// What they will find.
    pub plot: &'static str,
    pub address: String,
}

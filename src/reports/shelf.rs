//! Where a reader puts each result as soon as it has it, so that a report need not fit in memory.

use crate::model::{Report, TestResult};

pub trait Shelf {
    /// It may move the trace elsewhere. `name` is that of the test.
    fn put(&self, name: &str, result: &mut TestResult);

    /// For a reader that bounds its own traces while it reads.
    fn put_all(&self, mut report: Report) -> Report {
        let results = report.results.files.values_mut().flatten();
        results.for_each(|(name, result)| self.put(name, result));
        report
    }
}

/// Leaves all in memory.
struct NoShelf;

impl Shelf for NoShelf {
    fn put(&self, _: &str, _: &mut TestResult) {}
}

impl Default for &dyn Shelf {
    fn default() -> Self {
        &NoShelf
    }
}

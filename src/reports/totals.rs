//! The guard against misreading: what a runner says that it ran, against what was read.

use crate::model::{Counts, Report, ShowCount};

#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// A runner that does not tell, or counts something else, states none.
    pub tests: i32,
    pub failed: i32,
}

impl Totals {
    /// Counts as unnamed what was stated here and not read, says so in the report, and returns it.
    pub fn compare(self, read: Self, runner: &str, report: &mut Report) -> Self {
        let missing = self - read;
        if missing.failed > 0 {
            let stated = self.failed.counting("failure");
            report.doubt(format!("{runner} counts {stated}, and {} could be read.", read.failed));
        } else if missing.tests > 0 {
            let stated = self.tests.counting("test");
            report.doubt(format!("{runner} counts {stated}, and {} could be read.", read.tests));
        }
        let passed = (missing.tests - missing.failed).max(0);
        report.unnamed =
            report.unnamed + Counts { passed, failed: missing.failed, ..Counts::default() };
        Self { tests: passed + missing.failed, failed: missing.failed }
    }
}

impl std::ops::Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tests: self.tests.saturating_add(other.tests),
            failed: self.failed.saturating_add(other.failed),
        }
    }
}

impl std::ops::Sub for Totals {
    type Output = Self;

    /// Never less than nothing.
    fn sub(self, other: Self) -> Self {
        Self {
            tests: self.tests.saturating_sub(other.tests).max(0),
            failed: self.failed.saturating_sub(other.failed).max(0),
        }
    }
}

/// pytest's exit status, where it tells of more than the results do.
pub fn check_pytest_status(status: i64, report: &mut Report) {
    let has_failed_module = || {
        let mut modules = report.results.files.values().filter_map(|tests| tests.get(""));
        modules.any(|module| module.outcome.had_failure())
    };
    let meaning = match status {
        1 if report.counts().failed == 0 => "tests failed, but none that was read did",
        // A module that cannot be imported interrupts the run too, and shows as a failure.
        2 if !has_failed_module() => "it was interrupted",
        3 => "it stopped early, with an internal error",
        4 if !has_failed_module() => "it was called wrongly",
        _ => return,
    };
    report.doubt(format!("pytest's exit status {status} says that {meaning}."));
}

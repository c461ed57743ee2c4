//! Failures of gtest's suite fixtures and global environments, which its reports write as cases
//! without a name.

use crate::model::{Outcome, Results, TestName, TestResult};

/// The suite that gtest makes up for the failures of environments.
const NO_SUITE: &str = "NonTestSuiteFailure";

#[derive(Default)]
pub struct Fixtures {
    first_suite: Option<String>,
    /// After a failed set-up, older versions write the cases that they left out as passed.
    pub never_started: Vec<TestName>,
}

impl Fixtures {
    pub fn note_suite(&mut self, suite: &str) {
        self.first_suite.get_or_insert_with(|| suite.to_owned());
    }

    pub fn nameless_case(&mut self, suite: &str, result: TestResult, results: &mut Results) {
        if result.outcome != Outcome::Failed {
            return;
        }
        for test in self.never_started.drain(..) {
            if let Some(unstarted) = results.get_mut(&test) {
                unstarted.outcome = Outcome::Skipped;
            }
        }
        let own = Some(suite).filter(|&suite| suite != NO_SUITE && !suite.is_empty());
        let test = outside_cases(own.or(self.first_suite.as_deref()));
        results.record_beside(&test.file, test.name, result);
    }
}

/// No run says that a fixture passed, so it fails as its whole suite, and is fixed when that runs
/// again. A program's environment fails as its first suite.
pub fn outside_cases(suite: Option<&str>) -> TestName {
    TestName::new(suite.unwrap_or("Global test environment"), "")
}

/// gtest writes the start of 1970, in local time, for a case that it never started.
pub fn is_no_time(timestamp: &str) -> bool {
    timestamp.starts_with("1970-01-01") || timestamp.starts_with("1969-12-31")
}

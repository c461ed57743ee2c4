//! What a gtest program has shown before its closing lines.

use crate::{
    model::{Report, TestName, TestResult},
    reports::log::Log,
};

#[derive(Default)]
pub struct Seen {
    pub report: Report,
    /// Its first line was there. `--gtest_brief` and absltest print none, and a log may start late.
    pub has_start: bool,
    /// It says when each case starts, as the quiet listeners do not.
    pub is_verbose: bool,
    /// Each with its number of tests.
    pub suites: Vec<(String, i32)>,
    pub first_suite: Option<String>,
    pub strays: Vec<Stray>,
    /// The cases that ended, which leaves out the disabled ones.
    pub ended: i32,
}

/// Output with a failed check that no case's verdict followed.
pub struct Stray {
    pub suite: Option<String>,
    pub output: String,
}

impl Seen {
    pub fn record(&mut self, test: TestName, mut result: TestResult, log: &mut Log) {
        log.ration(&mut result);
        self.first_suite.get_or_insert_with(|| test.file.clone());
        self.report.results.record_beside(&test.file, test.name, result);
    }
}

//! One try at one of ctest's tests, which is a whole program.

use crate::{
    model::{Outcome, Report, TestName, TestResult, Took},
    recognize::errors,
    reports::{
        gtest_fixtures::outside_cases,
        log::{Ending, Log, gtest::Programs, migraphx},
        text::{self, Transcript},
    },
};

/// The file in the ids of ctest's own tests.
pub const FILE: &str = "ctest";

#[derive(Default)]
pub struct Entry {
    pub name: String,
    pub output: Transcript,
    pub took: Option<Took>,
    cases: Programs,
    migraphx_cases: migraphx::Cases,
}

impl Entry {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// A line that `-V` shows while it runs.
    pub fn print(&mut self, line: &str, log: &mut Log) {
        let is_ctests = ["Test command: ", "Working Directory: ", "Test timeout computed"]
            .iter()
            .any(|start| line.starts_with(start));
        if is_ctests {
            self.cases.note_start(line, log);
        } else {
            self.output.push_line(line);
            if !self.migraphx_cases.take(line, log) {
                self.cases.line(line, log);
            }
        }
    }

    /// `verdict` is ctest's, such as `Passed`, `Timeout` or `SegFault`.
    pub fn end(mut self, verdict: &str, log: &mut Log) -> Report {
        let outcome = outcome_of(verdict);
        let line = if verdict == "Timeout" { "+ Timeout +" } else { "" };
        let death = Some(verdict).filter(|&verdict| verdict != "Failed");
        let ending = Ending { line, death, was_cancelled: outcome != Outcome::Failed };
        let (cases, suite) = self.take_cases(ending, log);
        let result = match (outcome, &cases) {
            (Outcome::Failed, None) => {
                text::failure(outcome, &errors::of_program(&self.output, verdict), &self.output)
            }
            (Outcome::Failed, Some(_)) => {
                let message = format!("{} ended as {verdict}, with no failed case", self.name);
                text::failure(outcome, &message, &self.output)
            }
            _ => TestResult::bare(outcome),
        };
        // Its cases have times of their own.
        let took = self.took.filter(|_| cases.is_none());
        self.report(cases, suite, Some(result.taking(took)), log)
    }

    /// ctest itself was stopped while this ran.
    pub fn abort(mut self, ending: Ending<'_>, log: &mut Log) -> Report {
        let (cases, suite) = self.take_cases(ending, log);
        self.report(cases, suite, ending.victim(&self.output), log)
    }

    /// The cases that take its place, if there are any, and the suite to blame for the rest.
    fn take_cases(
        &mut self,
        ending: Ending<'_>,
        log: &mut Log,
    ) -> (Option<Report>, Option<String>) {
        let suite = self.cases.suite_to_blame().map(str::to_owned);
        let mut cases = self.cases.finish(ending, log);
        cases.add_beside(self.migraphx_cases.finish(ending, log));
        let Some(own) = self.own_case(&cases) else {
            let has_cases = cases.counts().total() > 0 || suite.is_some();
            return (has_cases.then_some(cases), suite);
        };
        // It keeps the id that ctest's XML gives it, also where the case's fixture failed.
        let failure = cases.results.all_mut().find(|result| result.outcome == Outcome::Failed);
        let report = failure.map(|failure| {
            let mut report = Report::default();
            report.results.record(&own.file, own.name, failure.clone());
            report
        });
        (report, None)
    }

    /// `Some` where each gtest case is a ctest test of the same name.
    fn own_case(&self, cases: &Report) -> Option<TestName> {
        let (suite, rest) = self.name.split_once('.')?;
        let is_own = |case: &str| {
            rest.strip_prefix(case).is_some_and(|more| more.is_empty() || more.starts_with(' '))
        };
        let mut names = cases.results.files.get(suite)?.keys();
        let has_no_others = cases.results.counts().total() <= 2;
        (has_no_others && names.any(|case| is_own(case))).then(|| TestName::new(FILE, &self.name))
    }

    /// A program that has cases fails as one of its suites: unlike the program's own name, that is
    /// seen again in a run in which all is well.
    fn report(
        &self,
        cases: Option<Report>,
        suite: Option<String>,
        own: Option<TestResult>,
        log: &mut Log,
    ) -> Report {
        let test = match &suite {
            Some(suite) => outside_cases(Some(suite)),
            None => TestName::new(FILE, &self.name),
        };
        let is_told_by_cases = |own: &TestResult| {
            let is_enough =
                |cases: &Report| own.outcome != Outcome::Failed || cases.counts().failed > 0;
            cases.as_ref().is_some_and(is_enough)
        };
        let own = own.filter(|own| !is_told_by_cases(own));
        let mut report = cases.unwrap_or_default();
        if let Some(mut result) = own {
            log.ration(&mut result);
            report.results.record_beside(&test.file, test.name, result);
        }
        report
    }
}

pub fn outcome_of(verdict: &str) -> Outcome {
    match verdict {
        "Passed" => Outcome::Passed,
        "Skipped" | "Not Run (Disabled)" => Outcome::Skipped,
        _ => Outcome::Failed,
    }
}

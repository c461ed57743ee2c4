//! gtest's closing lines. They name what a quiet listener left out and the fixtures that failed,
//! and their counts show whether all has been read.

use std::collections::BTreeMap;

use super::{
    lines::Line,
    seen::{Seen, Stray},
};
use crate::{
    model::{Counts, Outcome, TestName, TestResult},
    recognize::{causes, errors::gtest},
    reports::{gtest_fixtures::outside_cases, log::Log, text, totals::Totals},
};

#[derive(Default)]
pub struct Summary {
    ran: i32,
    passed: Option<i32>,
    skipped: i32,
    /// `--gtest_brief` never has this line. Otherwise it stands whenever the program failed.
    failed: Option<i32>,
    listed: Vec<(TestName, Outcome)>,
    failed_fixtures: Vec<String>,
}

impl Summary {
    pub fn of(ran: i32) -> Self {
        Self { ran, ..Self::default() }
    }

    pub fn line(&mut self, line: Line<'_>) {
        match line {
            Line::Count(Outcome::Passed, count) => self.passed = Some(count),
            Line::Count(Outcome::Failed, count) => self.failed = Some(count),
            Line::Count(_, count) => self.skipped = count,
            Line::Case { test, outcome, .. } => self.listed.push((test, outcome)),
            Line::FailedFixture(suite) => self.failed_fixtures.push(suite.to_owned()),
            _ => {}
        }
    }

    pub fn settle(self, seen: &mut Seen, log: &mut Log) {
        let mut strays: BTreeMap<Option<String>, String> = BTreeMap::new();
        for Stray { suite, output } in std::mem::take(&mut seen.strays) {
            strays.entry(suite).or_default().push_str(&output);
        }
        self.record_listed(seen, &mut strays, log);
        self.compare_counts(seen);

        // Stray checks are then those of the cases whose names were lost.
        if seen.report.unnamed.failed > 0 {
            strays.clear();
        }
        for suite in &self.failed_fixtures {
            strays.entry(Some(suite.clone())).or_default();
        }
        let has_failed = self.failed.is_some() || !self.failed_fixtures.is_empty();
        let is_brief = !seen.has_start && !seen.is_verbose;
        if has_failed && strays.is_empty() && seen.report.counts().failed == 0 {
            strays.insert(None, String::new());
        }
        for (suite, output) in strays.into_iter().filter(|_| has_failed || is_brief) {
            let test = outside_cases(suite.as_deref().or(seen.first_suite.as_deref()));
            let message = gtest::failures(&output).next();
            let message = message.as_deref().unwrap_or("The program failed outside any test");
            seen.record(test, text::failure(Outcome::Failed, message, &output), log);
        }
    }

    /// Takes the stray output of each suite in which it explains failed cases.
    fn record_listed(
        &self,
        seen: &mut Seen,
        strays: &mut BTreeMap<Option<String>, String>,
        log: &mut Log,
    ) {
        let mut unexplained: BTreeMap<Option<String>, Vec<&TestName>> = BTreeMap::new();
        for (test, outcome) in &self.listed {
            let known = seen.report.results.get_mut(test).map(|known| known.outcome);
            seen.ended = seen.ended.saturating_add(known.is_none().into());
            if *outcome == Outcome::Failed && known != Some(Outcome::Failed) {
                let suite = (!seen.suites.is_empty()).then(|| test.file.clone());
                unexplained.entry(suite).or_default().push(test);
            } else if known.is_none() {
                seen.record(test.clone(), TestResult::bare(*outcome), log);
            }
        }
        for (suite, tests) in unexplained {
            let output = strays.remove(&suite).unwrap_or_default();
            for (test, result) in tests.iter().zip(share_out(&output, tests.len())) {
                seen.record((*test).clone(), result, log);
            }
        }
    }

    fn compare_counts(&self, seen: &mut Seen) {
        let named = seen.report.results.counts();
        let neither = self.passed.map(|passed| (self.ran - passed).saturating_sub(self.skipped));
        let failed = self.failed.max(neither).unwrap_or(0);
        let mut read = Totals { tests: seen.ended, failed: named.failed };
        // Older versions count as passed the cases that a failed environment kept from running.
        let never_began = seen.has_start && seen.suites.is_empty() && self.failed == Some(0);
        if let Some(passed) = self.passed.filter(|_| !seen.is_verbose && !never_began) {
            let passed = (passed - named.passed).max(0);
            let skipped = self.skipped.saturating_sub(self.listed_skips(None)).max(0);
            seen.report.unnamed = Counts { passed, skipped, ..Counts::default() };
            read.tests = read.tests.saturating_add(seen.report.unnamed.total());
            self.note_sizes(seen, skipped);
        }
        let lacks_cases = never_began || (seen.is_verbose && !seen.has_start);
        let stated = Totals { tests: if lacks_cases { 0 } else { self.ran }, failed };
        stated.compare(read, "gtest", &mut seen.report);
    }

    fn listed_skips(&self, suite: Option<&str>) -> i32 {
        let skips = self.listed.iter().filter(|(_, outcome)| *outcome == Outcome::Skipped);
        skips.filter(|(test, _)| suite.is_none_or(|suite| test.file == suite)).count() as i32
    }

    /// A skip without a name may be in any suite, so each counts as that much smaller.
    fn note_sizes(&self, seen: &mut Seen, unnamed_skips: i32) {
        let sizes = &mut seen.report.quiet;
        if seen.suites.is_empty() {
            sizes.nameless = (self.ran - self.skipped).max(0);
        }
        for (suite, tests) in &seen.suites {
            let ran = (tests - self.listed_skips(Some(suite))).saturating_sub(unnamed_skips);
            sizes.add_suite(suite.clone(), ran.max(0));
        }
    }
}

/// A result for each of the cases that failed in this output. A quiet listener does not say which
/// check is whose, so a case gets a message only if the checks can be dealt out in order.
fn share_out(output: &str, cases: usize) -> Vec<TestResult> {
    let checks = Vec::from_iter(gtest::failures(output));
    let of_checks = |own: &[String]| text::failure(Outcome::Failed, &own[0], &own.join("\n\n"));
    if !checks.is_empty() && checks.len().is_multiple_of(cases) {
        return checks.chunks(checks.len() / cases).map(of_checks).collect();
    }
    let mut all_causes = checks.iter().map(|check| causes::of_message(check).id);
    let are_alike = all_causes.next().is_some_and(|first| all_causes.all(|other| other == first));
    let mut shared =
        text::failure(Outcome::Failed, checks.first().map_or("", String::as_str), output);
    shared.message.take_if(|_| !are_alike);
    vec![shared; cases]
}

//! gtest's `--gtest_output=json`.

use std::{fmt, io::BufRead};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::{
    Format, ReadError, Shelf,
    gtest_fixtures::{Fixtures, is_no_time},
    lenient_json::{self, Loose, Text, each},
    text::{self, Reasons},
    totals::Totals,
};
use crate::{
    model::{Launch, Outcome, Report, TestName, TestResult},
    recognize::facts,
};

pub const FORMAT: Format = Format::new(recognizes, read);

fn recognizes(head: &str) -> bool {
    head.starts_with('{') && head.contains("\"testsuites\"")
}

fn read(input: &mut dyn BufRead, shelf: &dyn Shelf) -> Result<Report, ReadError> {
    let mut document = Document { shelf, ..Document::default() };
    let ending = lenient_json::read_object(input, &mut document);
    let truncated = lenient_json::was_cut(ending, !document.report.results.files.is_empty())?;
    Ok(Report { format: "gtest-json".into(), truncated, ..document.report })
}

#[derive(Default)]
struct Document<'s> {
    shelf: &'s dyn Shelf,
    report: Report,
    reasons: Reasons,
    read: Totals,
    fixtures: Fixtures,
}

#[derive(Deserialize)]
struct Case {
    /// Absent or empty for a failure outside any test.
    name: Option<Text>,
    timestamp: Option<Text>,
    time: Option<Loose>,
    classname: Option<Text>,
    status: Option<Text>,
    result: Option<Text>,
    #[serde(default)]
    failures: Vec<Note>,
    #[serde(default)]
    skipped: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    #[serde(alias = "failure", default)]
    message: Text,
}

/// The whole report and each suite in it are objects of the same shape.
impl<'de> Visitor<'de> for &mut Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("gtest's suites")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut suites: A) -> Result<(), A::Error> {
        while suites.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut suite = Text::default();
        let mut stated = Totals::default();
        let read_before = self.read;
        while let Some(key) = fields.next_key::<Text>()? {
            match &*key {
                "name" => suite = fields.next_value()?,
                "timestamp" => {
                    let time = text::time(&fields.next_value::<Text>()?);
                    self.report.started_at = self.report.started_at.into_iter().chain(time).min();
                }
                "tests" => stated.tests = count(&fields.next_value()?),
                "failures" => stated.failed = count(&fields.next_value()?),
                "testsuites" => fields.next_value_seed(&mut *self)?,
                "testsuite" => fields.next_value_seed(each(|case| self.add(&suite, &case)))?,
                property if facts::known_name(property).is_some() => {
                    let value: Loose = fields.next_value()?;
                    facts::note(&mut self.report.environment, property, value.text());
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        self.read = self.read + stated.compare(self.read - read_before, "gtest", &mut self.report);
        Ok(())
    }
}

fn count(value: &serde_json::Value) -> i32 {
    value.as_i64().and_then(|count| count.try_into().ok()).unwrap_or(0)
}

impl<'de> DeserializeSeed<'de> for &mut Document<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Document<'_> {
    fn add(&mut self, suite: &str, case: &Case) {
        self.read = self.read + Totals { tests: 1, failed: i32::from(!case.failures.is_empty()) };
        let mut result = if let Some(first) = case.failures.first() {
            let all: Vec<&str> = case.failures.iter().map(|note| &*note.message).collect();
            text::failure(Outcome::Failed, &first.message, &all.join("\n\n"))
        } else if case.status.is_none() {
            // `--gtest_list_tests` writes the same shape.
            return;
        } else if case.status.as_deref() != Some("RUN")
            || matches!(case.result.as_deref(), Some("SKIPPED" | "SUPPRESSED"))
        {
            self.reasons.skipped(case.skipped.first().map_or("", |note| &note.message))
        } else {
            TestResult::bare(Outcome::Passed)
        };
        result.took = case.time.as_ref().and_then(Loose::seconds);
        self.shelf.put(case.name.as_deref().unwrap_or_default(), &mut result);
        let results = &mut self.report.results;
        let Some(name) = case.name.as_deref().filter(|name| !name.is_empty()) else {
            return self.fixtures.nameless_case(&text::printable(suite), result, results);
        };
        let suite = text::printable(case.classname.as_deref().unwrap_or(suite));
        let name = text::printable(name);
        self.fixtures.note_suite(&suite);
        if result.outcome == Outcome::Passed && case.timestamp.as_deref().is_some_and(is_no_time) {
            self.fixtures.never_started.push(TestName::new(&*suite, &*name));
        }
        results.note_launch(&suite, Launch::Gtest(None));
        results.record(&suite, &*name, result);
    }
}

//! gtest's `--gtest_output=json`.

use std::{fmt, io::BufRead};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::{
    Format, ReadError,
    lenient_json::{self, Text, each},
    text::{self, Reasons},
};
use crate::model::{Outcome, Report, TestResult};

pub const FORMAT: Format = Format::new(recognizes, read);

fn recognizes(head: &str) -> bool {
    head.starts_with('{') && head.contains("\"testsuites\"")
}

fn read(input: &mut dyn BufRead) -> Result<Report, ReadError> {
    let mut document = Document::default();
    let ending = lenient_json::deserializer(input).deserialize_map(&mut document);
    let truncated = lenient_json::was_cut(ending, !document.report.results.files.is_empty())?;
    Ok(Report { format: "gtest-json".into(), truncated, ..document.report })
}

#[derive(Default)]
struct Document {
    report: Report,
    reasons: Reasons,
}

#[derive(Deserialize)]
struct Case {
    /// Absent for a failure outside any test.
    name: Option<Text>,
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
impl<'de> Visitor<'de> for &mut Document {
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
        while let Some(key) = fields.next_key::<Text>()? {
            match &*key {
                "name" => suite = fields.next_value()?,
                "timestamp" => {
                    let time = text::time(&fields.next_value::<Text>()?);
                    self.report.started_at = self.report.started_at.into_iter().chain(time).min();
                }
                "testsuites" => fields.next_value_seed(&mut *self)?,
                "testsuite" => fields.next_value_seed(each(|case| self.add(&suite, &case)))?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Document {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Document {
    fn add(&mut self, suite: &str, case: &Case) {
        // `--gtest_list_tests` writes the same shape, without a status.
        let (Some(name), Some(status)) =
            (case.name.as_deref().filter(|name| !name.is_empty()), &case.status)
        else {
            return;
        };
        let result = if let Some(first) = case.failures.first() {
            let all: Vec<&str> = case.failures.iter().map(|note| &*note.message).collect();
            text::failure(Outcome::Failed, &first.message, &all.join("\n\n"))
        } else if &**status != "RUN"
            || matches!(case.result.as_deref(), Some("SKIPPED" | "SUPPRESSED"))
        {
            self.reasons.skipped(case.skipped.first().map_or("", |note| &note.message))
        } else {
            TestResult::bare(Outcome::Passed)
        };
        let suite = text::printable(case.classname.as_deref().unwrap_or(suite));
        self.report.results.record(&suite, &*text::printable(name), result);
    }
}

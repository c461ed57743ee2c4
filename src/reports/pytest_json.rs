//! The JSON of the pytest-json-report plugin.

use std::{fmt, io::BufRead};

use chrono::DateTime;
use serde::{
    Deserialize,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::Value;

use super::{
    Format, ReadError, Shelf, identity,
    lenient_json::{self, Loose, Text, each},
    text::{self, Reasons},
    totals::{self, Totals},
};
use crate::{
    model::{Environment, Outcome, Report, TestResult, Took},
    recognize::{facts, regex},
};

pub const FORMAT: Format = Format::new(recognizes, read);

fn recognizes(head: &str) -> bool {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    head.starts_with('{')
        && !has("$report_type")
        && ((has("exitcode") && (has("created") || has("summary")))
            || (has("nodeid") && (has("tests") || has("collectors"))))
}

fn read(input: &mut dyn BufRead, shelf: &dyn Shelf) -> Result<Report, ReadError> {
    let mut document = Document { shelf, ..Document::default() };
    let ending = lenient_json::read_object(input, &mut document);
    let Document { mut report, has_tests, status, summary, read, .. } = document;
    let cut = lenient_json::was_cut(ending, !report.results.files.is_empty())?;
    if !cut && !has_tests && report.results.files.is_empty() {
        return Err(ReadError::NotAReport("it is a pytest summary that names no tests".into()));
    }
    report.format = "pytest-json".into();
    report.truncated = cut;
    if !cut {
        summary.totals().compare(read, "pytest", &mut report);
        totals::check_pytest_status(status, &mut report);
        if summary.has_stopped_early() && status == 1 {
            report.doubt("pytest stopped before it had run all of its tests.");
        }
    }
    Ok(report)
}

#[derive(Default)]
struct Document<'s> {
    shelf: &'s dyn Shelf,
    report: Report,
    reasons: Reasons,
    has_tests: bool,
    status: i64,
    summary: Summary,
    read: Totals,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    total: i32,
    failed: i32,
    error: i32,
    collected: i32,
    deselected: i32,
}

impl Summary {
    fn totals(&self) -> Totals {
        Totals { tests: self.total, failed: self.failed.saturating_add(self.error) }
    }

    /// As with `-x`. A plugin that shards a suite leaves tests out too, so only a failure counts.
    fn has_stopped_early(&self) -> bool {
        self.totals().failed > 0 && self.total.saturating_add(self.deselected) < self.collected
    }
}

#[derive(Deserialize)]
struct Test {
    nodeid: Text,
    outcome: Text,
    setup: Option<Stage>,
    call: Option<Stage>,
    teardown: Option<Stage>,
    /// What xdist reports for a test whose worker died.
    #[serde(rename = "???")]
    crash: Option<Stage>,
}

#[derive(Deserialize)]
struct Stage {
    outcome: Option<Text>,
    duration: Option<Loose>,
    crash: Option<Crash>,
    longrepr: Option<Text>,
    stderr: Option<Text>,
}

#[derive(Deserialize)]
struct Crash {
    message: Option<Text>,
}

#[derive(Deserialize)]
struct Collector {
    nodeid: Text,
    outcome: Text,
    longrepr: Option<Text>,
}

impl<'de> Visitor<'de> for &mut Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a pytest report")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<Text>()? {
            match &*key {
                "created" => {
                    let seconds = fields.next_value::<Value>()?.as_f64();
                    let time =
                        seconds.and_then(|s| DateTime::from_timestamp_micros((s * 1e6) as i64));
                    self.report.started_at = time.filter(text::is_plausible);
                }
                "nodeid" => {
                    fields.next_value::<Value>()?;
                    self.report.doubt("The JSON has a test's fields in place of the report's own.");
                }
                "exitcode" => self.status = fields.next_value::<Value>()?.as_i64().unwrap_or(0),
                "summary" => {
                    self.summary =
                        Summary::deserialize(fields.next_value::<Value>()?).unwrap_or_default();
                }
                "environment" => self.read_environment(&fields.next_value()?),
                "collectors" => fields.next_value_seed(each(|item| self.add_collector(&item)))?,
                "tests" => {
                    self.has_tests = true;
                    fields.next_value_seed(each(|item| self.add_test(&item)))?;
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

impl Document<'_> {
    /// pytest-metadata fills it, with what `--metadata NAME VALUE` adds.
    fn read_environment(&mut self, written: &Value) {
        let environment = &mut self.report.environment;
        for (name, value) in written.as_object().into_iter().flatten() {
            facts::note_if_known(environment, name, value.as_str().unwrap_or_default());
        }
        let platform = written["Platform"].as_str().unwrap_or_default();
        if let Some(parts) = regex!(r"^Linux-(.+?)-(x86_64|aarch64)").captures(platform) {
            facts::note(environment, Environment::KERNEL, &parts[1]);
        }
    }

    fn add_collector(&mut self, collector: &Collector) {
        let details = collector.longrepr.as_deref().unwrap_or_default();
        let result = match &*collector.outcome {
            "failed" => text::failure(Outcome::Failed, "", details),
            "skipped" => self.reasons.skipped(details),
            _ => return,
        };
        self.record(&collector.nodeid, result);
    }

    fn add_test(&mut self, test: &Test) {
        self.read.tests = self.read.tests.saturating_add(1);
        let stages =
            || [&test.setup, &test.call, &test.crash, &test.teardown].into_iter().flatten();
        let stage = |outcome| stages().find(|stage| stage.outcome.as_deref() == Some(outcome));
        let result = match (&*test.outcome, stage("failed")) {
            ("xfailed", _) => TestResult::bare(Outcome::Xfailed),
            (_, Some(failed)) => failed.failure(Outcome::Failed),
            ("skipped", None) => {
                let details = stage("skipped").and_then(|stage| stage.longrepr.as_deref());
                self.reasons.skipped(details.unwrap_or_default())
            }
            // The plugin keeps the last attempt's stages, so only stderr may tell of the first.
            (retried @ ("rerun" | "retried"), None) => match (stage(retried), &test.call) {
                (Some(unfinished), _) => unfinished.failure(Outcome::Failed),
                (None, call) => {
                    let stderr = call.as_ref().and_then(|call| call.stderr.as_deref());
                    text::failure(Outcome::Flaky, "", stderr.unwrap_or_default())
                }
            },
            // The run was stopped after this test's set-up.
            ("passed", None) if test.setup.is_some() && test.call.is_none() => return,
            (outcome, None) if outcome.ends_with("passed") => TestResult::bare(Outcome::Passed),
            (outcome, None) if regex!("(?i)skip").is_match(outcome) => self.reasons.skipped(""),
            // An outcome that a plugin made up is never taken for a pass.
            (_, None) => match stages().find(|stage| stage.longrepr.is_some()) {
                Some(stage) => stage.failure(Outcome::Failed),
                None => TestResult::bare(Outcome::Failed),
            },
        };
        self.read.failed += i32::from(result.outcome == Outcome::Failed);
        let times = stages().map(|stage| stage.duration.as_ref().map(Loose::seconds));
        self.record(&test.nodeid, result.taking(sum_of(times.flatten())));
    }

    fn record(&mut self, node_id: &str, mut result: TestResult) {
        self.shelf.put(node_id, &mut result);
        let test = identity::of_node_id(node_id);
        if !test.file.is_empty() || !test.name.is_empty() {
            self.report.results.note_path(node_id, &test.file);
            self.report.results.record(&test.file, test.name, result);
        }
    }
}

/// `None` if there is no time, or if any of them is impossible.
fn sum_of(times: impl Iterator<Item = Option<Took>>) -> Option<Took> {
    let mut times = times.peekable();
    times.peek()?;
    times.sum()
}

impl Stage {
    fn failure(&self, outcome: Outcome) -> TestResult {
        let message = self.crash.as_ref().and_then(|crash| crash.message.as_deref());
        text::failure(
            outcome,
            message.unwrap_or_default(),
            self.longrepr.as_deref().unwrap_or_default(),
        )
    }
}

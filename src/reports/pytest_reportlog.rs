//! The JSON lines of pytest's `--report-log`, which has each stage of a test as soon as it ends.

use std::{collections::BTreeMap, io::BufRead};

use chrono::DateTime;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Format, ReadError, Shelf, identity,
    lenient_json::{self, Loose},
    lines::for_each_line,
    text::{self, Reasons},
    totals,
};
use crate::{
    model::{Outcome, Report, TestResult, Took},
    recognize::regex,
};

pub const FORMAT: Format = Format::new(recognizes, read);

fn recognizes(head: &str) -> bool {
    head.starts_with('{') && head.contains("\"$report_type\"")
}

fn read(input: &mut dyn BufRead, shelf: &dyn Shelf) -> Result<Report, ReadError> {
    let mut session = Session { shelf, ..Session::default() };
    for_each_line(input, |line| {
        // Python writes undecodable output as lone surrogates, which are no text.
        let line = regex!(r"\\ud[89a-f][0-9a-f]{2}").replace_all(line, r"\ufffd");
        if let Ok(record) = Record::deserialize(&mut lenient_json::deserializer(line.as_bytes())) {
            session.add(&record);
        }
    })?;
    let Session { mut report, running, status, .. } = session;
    for (node_id, so_far) in running {
        let test = identity::of_node_id(&node_id);
        let crash = || text::crash("", text::UNEXPLAINED_END);
        // A session that got to finish was stopped from outside the test.
        if let Some(result) = so_far.result.or_else(|| status.is_none().then(crash)) {
            report.results.record(&test.file, test.name, result);
        }
    }
    totals::check_pytest_status(status.unwrap_or(0), &mut report);
    Ok(Report { format: "pytest-reportlog".into(), truncated: status.is_none(), ..report })
}

#[derive(Deserialize)]
struct Record {
    #[serde(rename = "$report_type")]
    kind: String,
    nodeid: Option<String>,
    when: Option<String>,
    outcome: Option<String>,
    wasxfail: Option<String>,
    start: Option<f64>,
    duration: Option<Loose>,
    exitstatus: Option<i64>,
    #[serde(default)]
    longrepr: Value,
}

#[derive(Default)]
struct Session<'s> {
    shelf: &'s dyn Shelf,
    report: Report,
    reasons: Reasons,
    /// Tests that have not been torn down.
    running: BTreeMap<String, SoFar>,
    /// pytest's exit status, once it has finished.
    status: Option<i64>,
}

#[derive(Default)]
struct SoFar {
    result: Option<TestResult>,
    took: Option<Took>,
}

impl Session<'_> {
    fn add(&mut self, record: &Record) {
        match record.kind.as_str() {
            "SessionStart" => self.status = None,
            "SessionFinish" => self.status = record.exitstatus.or(self.status).or(Some(0)),
            _ => {}
        }
        let (Some(node_id), Some(outcome)) =
            (record.nodeid.as_deref().filter(|id| !id.is_empty()), &record.outcome)
        else {
            return;
        };
        let started = record
            .start
            .and_then(|seconds| DateTime::from_timestamp_micros((seconds * 1e6) as i64));
        self.report.started_at = self.report.started_at.or(started.filter(text::is_plausible));
        let stage = record.when.as_deref().filter(|_| record.kind != "CollectReport");
        let is_subtest = record.kind.starts_with("Sub");
        let is_retried = matches!(outcome.as_str(), "rerun" | "retried");
        let mut result = match outcome.as_str() {
            _ if is_retried || outcome == "failed" => Some(failure(&record.longrepr)),
            _ if is_subtest => None,
            "skipped" if record.wasxfail.is_some() => Some(TestResult::bare(Outcome::Xfailed)),
            "skipped" => {
                Some(self.reasons.skipped(record.longrepr[2].as_str().unwrap_or_default()))
            }
            _ => (stage == Some("call")).then(|| TestResult::bare(Outcome::Passed)),
        };
        if let Some(result) = &mut result {
            self.shelf.put(node_id, result);
        }
        let so_far = self.running.remove(node_id).unwrap_or_default();
        // A subtest's time is a part of its test's.
        let own_time = record.duration.as_ref().filter(|_| !is_subtest).and_then(Loose::seconds);
        let took = own_time.map(|own| so_far.took.into_iter().chain([own]).sum()).or(so_far.took);
        // Of one try's stages the worst counts, and of equally bad ones the first.
        let result = result.into_iter().chain(so_far.result).max_by_key(|result| result.outcome);
        if matches!(stage, Some("setup" | "call")) && !is_retried {
            self.running.insert(node_id.to_owned(), SoFar { result, took });
        } else if let Some(result) = result {
            let test = identity::of_node_id(node_id);
            self.report.results.note_path(node_id, &test.file);
            self.report.results.record(&test.file, test.name, result.taking(took));
        }
    }
}

fn lines_of(traceback: &Value) -> String {
    let entries = traceback["reprentries"].as_array().into_iter().flatten();
    let lines = entries.filter_map(|entry| entry["data"]["lines"].as_array()).flatten();
    Vec::from_iter(lines.filter_map(Value::as_str)).join("\n")
}

fn failure(details: &Value) -> TestResult {
    // Each link has a traceback, its error, and the sentence that leads to the next.
    let link = |link: &Value| {
        format!("{}\n\n{}", lines_of(&link[0]), link[2].as_str().unwrap_or_default())
    };
    let trace = match (details.as_str(), details["chain"].as_array()) {
        (Some(text), _) => text.to_owned(),
        (None, Some(chain)) => Vec::from_iter(chain.iter().map(link)).join("\n"),
        (None, None) => lines_of(&details["reprtraceback"]),
    };
    text::failure(
        Outcome::Failed,
        details["reprcrash"]["message"].as_str().unwrap_or_default(),
        &trace,
    )
}

//! JUnit XML as pytest, PyTorch, unittest, gtest and ctest write it, read as a stream.

mod case;
mod xml;

use std::io::{BufRead, Read};

use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use self::{
    case::{Case, Child},
    xml::{OpenTags, for_attributes},
};
use super::{
    Format, MAX_PIECE_BYTES, ReadError, Shelf,
    gtest_fixtures::Fixtures,
    identity::{self, Place},
    text::{self, Reasons},
    totals::Totals,
};
use crate::{
    model::{Launch, Outcome, Report, TestName},
    recognize::{errors, facts, regex},
};

pub const FORMAT: Format = Format::new(recognizes, read);

const BROKEN_CASE: &str = "The XML has a test case without a start or without an end.";
const BROKEN_TAG: &str = "The XML has a damaged tag, which may hide test cases.";
/// Bazel draws it between its own lines and those of the program.
const BAZEL_RULE: &str = "--------------------\n";
const MAX_DEPTH: usize = 1000;

fn recognizes(head: &str) -> bool {
    head.starts_with('<')
        && !regex!(r"(?i)^<(!doctype )?html").is_match(head)
        && head.contains("<testsuite")
}

fn read(input: &mut dyn BufRead, shelf: &dyn Shelf) -> Result<Report, ReadError> {
    let mut reader = Reader::from_reader(input.take(MAX_PIECE_BYTES));
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    let mut walk = Walk { shelf, ..Walk::default() };
    let mut open_tags = OpenTags::default();
    let mut buffer = Vec::new();
    let ended_cleanly = loop {
        if reader.get_ref().limit() == 0 {
            return Err(ReadError::piece_too_long("a text or tag"));
        }
        reader.get_mut().set_limit(MAX_PIECE_BYTES);
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        if let Ok(event) = &event {
            open_tags.follow(event)?;
        }
        match event {
            Ok(Event::Start(tag)) => walk.open(&tag),
            Ok(Event::Empty(tag)) => {
                walk.open(&tag);
                walk.close(tag.local_name().into_inner());
            }
            Ok(Event::End(tag)) if tag.contains('<') => walk.report.doubt(BROKEN_TAG),
            Ok(Event::End(tag)) => walk.close(tag.local_name().into_inner()),
            Ok(Event::Text(text)) => walk.case.push_text(&text),
            Ok(Event::CData(text)) => {
                if has_lost_its_end(&text) {
                    walk.report.doubt(BROKEN_CASE);
                }
                walk.case.push_text(&text);
            }
            Ok(Event::GeneralRef(reference)) => walk.case.push_reference(&reference),
            Ok(Event::Eof) => break walk.open_suites.is_empty() && walk.saw_suite,
            Ok(_) => {}
            Err(quick_xml::Error::Io(error)) => {
                return Err(std::io::Error::new(error.kind(), error.to_string()).into());
            }
            Err(_) if reader.get_ref().limit() == 0 => {}
            // Whole cases before the damage are kept.
            Err(_) => break false,
        }
    };
    walk.report.format = "junit-xml".into();
    walk.report.truncated = !ended_cleanly;
    Ok(walk.report)
}

/// Such a CDATA section runs on over the cases that follow, up to the end of another section. A
/// report that a test has printed into one begins what it ends, and seldom has sections of its own.
fn has_lost_its_end(text: &str) -> bool {
    let first = crate::recognize::regex!("</?test(case|suite)").find(text);
    first.is_some_and(|tag| tag.as_str().starts_with("</") || text.contains("<![CDATA["))
}

/// Bazel makes a case for a program that writes no XML, with `_shard_1/2` after a shard's name.
fn without_bazel_shard(name: &str) -> &str {
    regex!(r"_shard_\d+/\d+$").find(name).map_or(name, |shard| &name[..shard.start()])
}

#[derive(Default)]
struct Walk<'s> {
    shelf: &'s dyn Shelf,
    report: Report,
    reasons: Reasons,
    open_suites: Vec<OpenSuite>,
    /// Cases, and the failures and errors in them.
    read: Totals,
    fixtures: Fixtures,
    saw_suite: bool,
    suite: String,
    in_case: bool,
    case: Case,
    /// Neighbouring cases share a class, so its place is worked out once.
    place: Place,
    place_of: Option<(String, String)>,
    /// Bazel puts the output of a failed case after it, in the suite.
    unexplained: Option<(String, Box<str>)>,
}

struct OpenSuite {
    stated: Totals,
    read_before: Totals,
}

impl Walk<'_> {
    fn open(&mut self, tag: &BytesStart<'_>) {
        match tag.local_name().into_inner() {
            "testcase" => {
                self.close_broken_case();
                self.in_case = true;
                self.case.start(tag);
            }
            "testsuite" | "testsuites" => self.open_suite(tag),
            "system-out" | "system-err" if self.case.collecting.is_none() => {
                let explains = self.case.needs_output() || self.unexplained.is_some();
                self.case.collecting = explains.then_some(Child::Output);
            }
            name @ ("failure" | "error" | "rerun" | "flakyFailure" | "flakyError"
            | "rerunFailure" | "rerunError") => {
                // Some writers count each failed try in their totals.
                self.read.failed = self.read.failed.saturating_add(1);
                let is_final = matches!(name, "failure" | "error");
                if self.in_case {
                    self.case.open_child(if is_final { Child::Failure } else { Child::Retry }, tag);
                } else if name == "failure" || (is_final && self.read.tests == 0) {
                    // Ant gives a suite an error of its own. Before any case, nothing shows that tests ran.
                    self.report.doubt("The XML has a failure outside any test case.");
                }
            }
            "skipped" if self.in_case => self.case.open_child(Child::Skip, tag),
            "property" if !self.in_case => self.read_property(tag),
            _ if tag.contains("<test") => self.report.doubt(BROKEN_TAG),
            _ => {}
        }
    }

    fn read_property(&mut self, tag: &BytesStart<'_>) {
        let (mut name, mut fact) = (String::new(), String::new());
        for_attributes(tag, |key, value| match key {
            "name" => name = value.into_owned(),
            "value" => fact = value.into_owned(),
            _ => {}
        });
        facts::note_if_known(&mut self.report.environment, &name, &fact);
    }

    fn open_suite(&mut self, tag: &BytesStart<'_>) {
        if tag.attributes().with_checks(false).any(|attribute| attribute.is_err()) {
            self.report.doubt(BROKEN_TAG);
        }
        self.saw_suite = true;
        self.place_of = None;
        self.unexplained = None;
        let mut stated = Totals::default();
        // pytest counts subtests too, and Catch2 counts assertions.
        let mut counts_cases = false;
        for_attributes(tag, |key, value| match key {
            "name" => self.suite = without_bazel_shard(&value).to_owned(),
            "timestamp" => {
                let times = self.report.started_at.into_iter().chain(text::time(&value));
                self.report.started_at = times.min();
            }
            "tests" => stated.tests = value.parse().unwrap_or(0),
            "failures" | "errors" => {
                stated.failed = stated.failed.saturating_add(value.parse().unwrap_or(0));
            }
            "disabled" => counts_cases = true,
            // gtest writes the properties of a whole program as attributes.
            other => facts::note_if_known(&mut self.report.environment, other, &value),
        });
        if self.open_suites.len() < MAX_DEPTH {
            let stated = Totals { tests: if counts_cases { stated.tests } else { 0 }, ..stated };
            self.open_suites.push(OpenSuite { stated, read_before: self.read });
        }
    }

    fn close_suite(&mut self) {
        self.close_broken_case();
        self.explain_from_suite_output();
        let Some(OpenSuite { stated, read_before }) = self.open_suites.pop() else {
            return self.report.doubt("The XML ends a test suite that it has not begun.");
        };
        let missing = stated.compare(self.read - read_before, "The XML", &mut self.report);
        // The suites around it must not miss the same again.
        self.read = self.read + missing;
    }

    fn close(&mut self, name: &str) {
        match name {
            "testcase" if self.in_case => self.close_case(),
            "testcase" => self.report.doubt(BROKEN_CASE),
            "testsuite" | "testsuites" => self.close_suite(),
            "stackTrace" => {}
            _ => self.case.collecting = None,
        }
    }

    fn close_broken_case(&mut self) {
        if self.in_case {
            self.report.doubt(BROKEN_CASE);
            self.close_case();
        }
    }

    fn close_case(&mut self) {
        self.in_case = false;
        self.case.collecting = None;
        self.read.tests = self.read.tests.saturating_add(1);
        let uncollected = self.case.is_uncollected_module();
        let is_program = self.case.is_program();
        if self.case.classname.is_empty() {
            self.case.name.truncate(without_bazel_shard(&self.case.name).len());
        }
        let mut result = self.case.result(&mut self.reasons).taking(self.case.took);
        let Case { name, classname, file, .. } = &self.case;
        self.shelf.put(name, &mut result);
        if name.is_empty() {
            return self.fixtures.nameless_case(&self.suite, result, &mut self.report.results);
        }
        if (classname.as_str(), name.as_str()) == ("pytest", "internal") {
            self.report.doubt("pytest stopped early, with an internal error.");
        }
        if uncollected {
            let file = identity::uncollected_file(name, file);
            return self.report.results.record(&file, "", result);
        }
        // ctest writes only a test's last try, so two of one name are different tests.
        if is_program {
            return self.report.results.record_beside("ctest", name.as_str(), result);
        }
        if self.place_of.as_ref().is_none_or(|known| (&known.0, &known.1) != (classname, file)) {
            self.place = identity::place(classname, file, &self.suite);
            self.place_of = Some((classname.clone(), file.clone()));
            let (results, own) = (&mut self.report.results, &self.place.file);
            if own.ends_with(".py") {
                results.note_path(file, own);
                results.note_path(&classname.replace('.', "/"), own);
            } else if self.case.has_status && *classname == self.suite {
                results.note_launch(own, Launch::Gtest(None));
            }
        }
        let name: Box<str> = [self.place.classes.as_str(), name].concat().into();
        self.fixtures.note_suite(&self.place.file);
        if self.case.has_no_start && result.outcome == Outcome::Passed {
            self.fixtures.never_started.push(TestName::new(&self.place.file, &*name));
        }
        let unexplained = result.outcome == Outcome::Failed && result.trace.is_none();
        self.unexplained = unexplained.then(|| (self.place.file.clone(), name.clone()));
        self.report.results.record(&self.place.file, name, result);
    }

    fn explain_from_suite_output(&mut self) {
        let output = std::mem::take(&mut self.case.output);
        if let Some((file, name)) = self.unexplained.take()
            && let Some(result) =
                self.report.results.files.get_mut(&file).and_then(|f| f.get_mut(&name))
        {
            let message = match output.split_once(BAZEL_RULE) {
                Some((_, own)) => errors::of_program(own, "Failed"),
                None => "Failed".to_owned(),
            };
            let message = if message == "Failed" { result.message() } else { &message };
            *result = text::failure(result.outcome, message, &output).taking(result.took);
            self.shelf.put("", result);
        }
    }
}

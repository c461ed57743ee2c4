//! JUnit XML as pytest, PyTorch, unittest, gtest and ctest write it, read as a stream.

use std::{
    borrow::Cow,
    io::{BufRead, Read},
};

use quick_xml::{
    Reader,
    escape::{resolve_predefined_entity, unescape},
    events::{BytesRef, BytesStart, Event},
};

use super::{
    Format, MAX_PIECE_BYTES, ReadError,
    identity::{self, Place},
    text::{self, Reasons, Transcript},
};
use crate::{
    model::{Outcome, Report, TestResult},
    recognize::{causes, regex},
};

pub const FORMAT: Format = Format::new(recognizes, read);

fn recognizes(head: &str) -> bool {
    head.starts_with('<')
        && !regex!(r"(?i)^<(!doctype )?html").is_match(head)
        && head.contains("<testsuite")
}

fn read(input: &mut dyn BufRead) -> Result<Report, ReadError> {
    let mut reader = Reader::from_reader(input.take(MAX_PIECE_BYTES));
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    let mut walk = Walk::default();
    let mut buffer = Vec::new();
    let ended_cleanly = loop {
        if reader.get_ref().limit() == 0 {
            return Err(ReadError::piece_too_long("a text or tag"));
        }
        reader.get_mut().set_limit(MAX_PIECE_BYTES);
        buffer.clear();
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) => walk.open(&tag),
            Ok(Event::Empty(tag)) => {
                walk.open(&tag);
                walk.close(tag.local_name().into_inner());
            }
            Ok(Event::End(tag)) => walk.close(tag.local_name().into_inner()),
            Ok(Event::Text(text)) => walk.case.push_text(&text),
            Ok(Event::CData(text)) => walk.case.push_text(&text),
            Ok(Event::GeneralRef(reference)) => walk.case.push_reference(&reference),
            Ok(Event::Eof) => break walk.open_suites == 0 && walk.saw_suite,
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

#[derive(Default)]
struct Walk {
    report: Report,
    reasons: Reasons,
    open_suites: usize,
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

#[derive(Default)]
struct Case {
    name: String,
    classname: String,
    file: String,
    not_run: bool,
    failed: Option<Note>,
    retried: Option<Note>,
    skipped: Option<Note>,
    output: Transcript,
    collecting: Option<Child>,
}

#[derive(Default)]
struct Note {
    kind: String,
    message: String,
    text: Transcript,
}

#[derive(Clone, Copy)]
enum Child {
    Failure,
    Retry,
    Skip,
    Output,
}

impl Walk {
    fn open(&mut self, tag: &BytesStart<'_>) {
        match tag.local_name().into_inner() {
            "testcase" => {
                self.in_case = true;
                self.case.start(tag);
            }
            "testsuite" | "testsuites" => self.open_suite(tag),
            "system-out" | "system-err" if self.case.collecting.is_none() => {
                let explains = self.case.failed.is_some() || self.unexplained.is_some();
                self.case.collecting = explains.then_some(Child::Output);
            }
            _ if !self.in_case => {}
            "failure" | "error" => self.case.open_child(Child::Failure, tag),
            "rerun" | "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => {
                self.case.open_child(Child::Retry, tag);
            }
            "skipped" => self.case.open_child(Child::Skip, tag),
            _ => {}
        }
    }

    fn open_suite(&mut self, tag: &BytesStart<'_>) {
        self.open_suites += 1;
        self.saw_suite = true;
        self.place_of = None;
        self.unexplained = None;
        for_attributes(tag, |key, value| match key {
            "name" => self.suite = value.into_owned(),
            "timestamp" => {
                let times = self.report.started_at.into_iter().chain(text::time(&value));
                self.report.started_at = times.min();
            }
            _ => {}
        });
    }

    fn close(&mut self, name: &str) {
        match name {
            "testcase" if self.in_case => self.close_case(),
            "testsuite" | "testsuites" => {
                self.open_suites = self.open_suites.saturating_sub(1);
                self.explain_from_suite_output();
            }
            "stackTrace" => {}
            _ => self.case.collecting = None,
        }
    }

    fn close_case(&mut self) {
        self.in_case = false;
        self.case.collecting = None;
        let uncollected = self.case.is_uncollected_module();
        let result = self.case.result(&mut self.reasons);
        let Case { name, classname, file, .. } = &self.case;
        if name.is_empty() {
            return;
        }
        if uncollected {
            let file = identity::uncollected_file(name, file);
            return self.report.results.record(&file, "", result);
        }
        // A ctest test is a whole program, and has no class of its own.
        if name == classname {
            return self.report.results.record("ctest", name.as_str(), result);
        }
        if self.place_of.as_ref().is_none_or(|known| (&known.0, &known.1) != (classname, file)) {
            self.place = identity::place(classname, file, &self.suite);
            self.place_of = Some((classname.clone(), file.clone()));
        }
        let name: Box<str> = [&self.place.classes, &*identity::stable_name(name)].concat().into();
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
            *result = text::failure(result.outcome, result.message(), &output);
        }
    }
}

impl Case {
    fn start(&mut self, tag: &BytesStart<'_>) {
        for text in [&mut self.name, &mut self.classname, &mut self.file] {
            text.clear();
        }
        self.output.clear();
        self.not_run = false;
        for_attributes(tag, |key, value| match key {
            "name" => self.name.push_str(&text::printable(&value)),
            "classname" => self.classname.push_str(&text::printable(&value)),
            "file" => self.file.push_str(&text::printable(&value)),
            "status" | "result" => {
                self.not_run |= matches!(&*value, "notrun" | "disabled" | "skipped" | "suppressed");
            }
            _ => {}
        });
    }

    fn note(&mut self, child: Child) -> Option<&mut Note> {
        match child {
            Child::Failure => Some(self.failed.get_or_insert_default()),
            Child::Retry => Some(self.retried.get_or_insert_default()),
            Child::Skip => Some(self.skipped.get_or_insert_default()),
            Child::Output => None,
        }
    }

    /// The first child of a kind gives the message; the text of all of them is kept.
    fn open_child(&mut self, child: Child, tag: &BytesStart<'_>) {
        self.collecting = Some(child);
        let Some(note) = self.note(child) else { return };
        if !note.text.is_empty() {
            note.text.push("\n\n");
        }
        for_attributes(tag, |key, value| match key {
            "message" if note.message.is_empty() => note.message = value.into_owned(),
            "type" if note.kind.is_empty() => note.kind = value.into_owned(),
            _ => {}
        });
    }

    fn push_text(&mut self, more: &str) {
        let Some(child) = self.collecting else { return };
        let text = match self.note(child) {
            Some(note) => &mut note.text,
            None => &mut self.output,
        };
        text.push(more);
    }

    fn push_reference(&mut self, reference: &BytesRef<'_>) {
        if self.collecting.is_some() {
            self.push_text(&resolved(reference));
        }
    }

    fn is_uncollected_module(&self) -> bool {
        let mut notes = self.failed.iter().chain(&self.skipped);
        self.classname.is_empty() && notes.any(|note| note.message.starts_with("collection "))
    }

    fn result(&mut self, reasons: &mut Reasons) -> TestResult {
        let output = std::mem::take(&mut self.output);
        match (self.failed.take(), self.skipped.take(), self.retried.take()) {
            (Some(note), ..) => note.into_failure(Outcome::Failed, &output),
            (None, Some(note), _) if note.kind.to_ascii_lowercase().ends_with("xfail") => {
                TestResult::bare(Outcome::Xfailed)
            }
            (None, Some(note), _) if matches!(note.message.as_str(), "" | "collection skipped") => {
                reasons.skipped(&note.text)
            }
            (None, Some(note), _) => reasons.skipped(&note.message),
            (None, None, Some(note)) => note.into_failure(Outcome::Flaky, ""),
            (None, None, None) if self.not_run => reasons.skipped(""),
            (None, None, None) => TestResult::bare(Outcome::Passed),
        }
    }
}

impl Note {
    fn into_failure(self, outcome: Outcome, output: &str) -> TestResult {
        let trace = if self.text.trim().is_empty() { output } else { &*self.text };
        // unittest's writers keep the exception's class apart; pytest has it in the message.
        let class = self.kind.trim_start_matches("<class '").trim_end_matches("'>");
        let message = match self.message.as_str() {
            "collection failure" => String::new(),
            message if class.is_empty() || message.contains(class) || message.is_empty() => {
                self.message
            }
            message if trace.contains(class) => format!("{class}: {message}"),
            _ => self.message,
        };
        // ctest has only the way in which the program ended, and the reason in its output.
        let fault = causes::gpu_fault(output).filter(|_| self.text.trim().is_empty());
        text::failure(outcome, fault.unwrap_or(&message), trace)
    }
}

fn for_attributes(tag: &BytesStart<'_>, mut visit: impl FnMut(&str, Cow<'_, str>)) {
    for attribute in tag.attributes().with_checks(false).map_while(Result::ok) {
        let value = unescape(&attribute.value).unwrap_or_else(|_| {
            let reference =
                |parts: &regex::Captures<'_>| resolved(&BytesRef::new(&parts[1])).into_owned();
            regex!(r"&(#?\w+);").replace_all(&attribute.value, reference)
        });
        visit(attribute.key.into_inner(), value);
    }
}

/// Entities that a document defines itself stay as written: expanding them can fill the memory.
fn resolved(reference: &BytesRef<'_>) -> Cow<'static, str> {
    match (resolve_predefined_entity(reference), reference.resolve_char_ref()) {
        (Some(text), _) => text.into(),
        (None, Ok(Some(character))) => character.to_string().into(),
        (None, Ok(None)) => format!("&{};", &**reference).into(),
        (None, Err(_)) => "".into(),
    }
}

//! One `<testcase>`, from its attributes and children to its result.

use quick_xml::events::{BytesRef, BytesStart};

use super::xml::{for_attributes, resolved};
use crate::{
    model::{Outcome, TestResult, Took},
    recognize::errors,
    reports::{
        gtest_fixtures::is_no_time,
        text::{self, Reasons, Transcript},
    },
};

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub classname: String,
    pub file: String,
    not_run: bool,
    /// Only gtest and its imitators write one for a case that has a class.
    pub has_status: bool,
    pub has_no_start: bool,
    pub took: Option<Took>,
    failed: Option<Note>,
    retried: Option<Note>,
    skipped: Option<Note>,
    pub output: Transcript,
    pub collecting: Option<Child>,
}

#[derive(Default)]
struct Note {
    kind: String,
    message: String,
    text: Transcript,
}

#[derive(Clone, Copy)]
pub enum Child {
    Failure,
    Retry,
    Skip,
    Output,
}

impl Case {
    pub fn start(&mut self, tag: &BytesStart<'_>) {
        for text in [&mut self.name, &mut self.classname, &mut self.file] {
            text.clear();
        }
        self.output.clear();
        self.not_run = false;
        self.has_status = false;
        self.has_no_start = false;
        self.took = None;
        for_attributes(tag, |key, value| match key {
            "name" => self.name.push_str(&text::printable(&value)),
            "classname" => self.classname.push_str(&text::printable(&value)),
            "file" => self.file.push_str(&text::printable(&value)),
            "time" => self.took = Took::parse(&value),
            "timestamp" => self.has_no_start = is_no_time(&value),
            "status" | "result" => {
                self.has_status = true;
                self.not_run |= matches!(&*value, "notrun" | "disabled" | "skipped" | "suppressed");
                // It counts even if the child that gives the reason is lost.
                if matches!(&*value, "fail" | "failed") {
                    self.failed.get_or_insert_default();
                }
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
    pub fn open_child(&mut self, child: Child, tag: &BytesStart<'_>) {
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

    pub fn push_text(&mut self, more: &str) {
        let Some(child) = self.collecting else { return };
        let text = match self.note(child) {
            Some(note) => &mut note.text,
            None => &mut self.output,
        };
        text.push(more);
    }

    pub fn push_reference(&mut self, reference: &BytesRef<'_>) {
        if self.collecting.is_some() {
            self.push_text(&resolved(reference));
        }
    }

    /// A ctest test is a whole program, and has no class of its own.
    pub fn is_program(&self) -> bool {
        self.name == self.classname
    }

    pub fn needs_output(&self) -> bool {
        self.failed.is_some() || self.could_not_start()
    }

    /// ctest counts such a test as failed, and yet writes it as skipped.
    fn could_not_start(&self) -> bool {
        let is_on_purpose =
            |why: &str| why.is_empty() || why.starts_with("SKIP_") || why == "Disabled";
        let is_by_accident =
            self.skipped.as_ref().is_some_and(|note| !is_on_purpose(&note.message));
        is_by_accident && self.not_run && self.is_program()
    }

    pub fn is_uncollected_module(&self) -> bool {
        let mut notes = self.failed.iter().chain(&self.skipped);
        self.classname.is_empty() && notes.any(|note| note.message.starts_with("collection "))
    }

    pub fn result(&mut self, reasons: &mut Reasons) -> TestResult {
        let output = std::mem::take(&mut self.output);
        let could_not_start = self.could_not_start();
        match (self.failed.take(), self.skipped.take(), self.retried.take()) {
            (None, Some(note), _) if could_not_start => {
                text::failure(Outcome::Failed, &note.message, &output)
            }
            // Catch2 says so of `[!shouldfail]` too.
            (Some(_), Some(note), _) if note.message.ends_with("tagged with !mayfail") => {
                TestResult::bare(Outcome::Xfailed)
            }
            // ctest has only the way in which the program ended, and the reason in its output.
            (Some(note), ..) if self.is_program() && note.text.trim().is_empty() => {
                let message = errors::of_program(&text::printable(&output), &note.message);
                text::failure(Outcome::Failed, &message, &output)
            }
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
        let fault = errors::gpu_fault(output).filter(|_| self.text.trim().is_empty());
        text::failure(outcome, fault.unwrap_or(&message), trace)
    }
}

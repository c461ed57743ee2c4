//! Finds why a log ended badly: its key line, and an excerpt around it. Memory stays bounded,
//! however long the log is.

mod reproduce;
mod shapes;
mod step;

use regex::Regex;

use self::{reproduce::Instructions, step::StepLog};
use super::wrappers;
use crate::model::{LineShape, LogEnd, TestProgress, Time};

/// The log's clock and the provider's are not quite the same.
const CLOCK_SLACK: chrono::TimeDelta = chrono::TimeDelta::seconds(2);

#[derive(Clone, Default)]
pub struct EndSearch {
    /// A line that matches one of these is the key line, whatever its shape.
    pub patterns: Vec<Regex>,
    /// When the failed step began. Errors before then are of steps that were allowed to fail.
    pub failed_step_began: Option<Time>,
}

pub(super) struct EndFinder<'a> {
    search: &'a EndSearch,
    step: StepLog,
    /// Inside the lines that echo a step's script and environment.
    in_header: bool,
    found: Option<LogEnd>,
    /// For the case that no step after it is marked as failed.
    fallback: Option<LogEnd>,
    has_reached_cleanup: bool,
    instructions: Instructions,
}

impl<'a> EndFinder<'a> {
    pub fn new(search: &'a EndSearch) -> Self {
        Self {
            search,
            step: StepLog::default(),
            in_header: false,
            found: None,
            fallback: None,
            has_reached_cleanup: false,
            instructions: Instructions::default(),
        }
    }

    /// `raw` is the same line with its timestamp.
    pub fn line(&mut self, raw: &str, line: &str, progress: TestProgress) {
        if let Some(command) = line.strip_prefix("##[group]Run ") {
            self.end_step(None, progress);
            self.step = StepLog::of_command(command);
            self.in_header = true;
        } else if is_cleanup(line) {
            self.end_step(None, progress);
            self.has_reached_cleanup = true;
        } else if line.starts_with("##[endgroup]") || line.starts_with("##[error]") {
            self.in_header = false;
        }
        if self.in_header {
            return;
        }
        self.instructions.line(line);
        if self.found.is_some() {
            return;
        }
        let verdict = shapes::verdict(line);
        if line.starts_with("##[error]") || verdict.is_some() {
            self.step.marked_failed_at(wrappers::time(raw));
        }
        match verdict {
            Some(shape) => self.end_step(Some((line, shape)), progress),
            None => self.step.push(line, &self.search.patterns),
        }
    }

    fn end_step(&mut self, verdict: Option<(&str, LineShape)>, progress: TestProgress) {
        let step = std::mem::take(&mut self.step);
        if self.found.is_some() {
            return;
        }
        let began = self.search.failed_step_began;
        let is_too_early =
            step.failed_at.zip(began).is_some_and(|(at, began)| at < began - CLOCK_SLACK);
        let Some(end) = step.finish(verdict, progress) else { return };
        if end.is_marked_failed && !is_too_early {
            self.found = Some(end);
        } else if !self.has_reached_cleanup && is_better(&end, self.fallback.as_ref()) {
            self.fallback = Some(end);
        }
    }

    /// `None` for a log with nothing in it. One that shows no failure gives its last words.
    pub fn finish(mut self, progress: TestProgress) -> Option<LogEnd> {
        self.end_step(None, progress);
        let mut end = self.found.or(self.fallback)?;
        // A log that breaks off, or is not a CI system's, has no mark but the error itself.
        end.is_marked_failed |= !self.has_reached_cleanup && names_an_error(&end);
        end.reproduce = self.instructions.finish();
        Some(end)
    }
}

fn is_cleanup(line: &str) -> bool {
    ["Post job cleanup", "Cleaning up orphan processes", "Finished: SUCCESS"]
        .iter()
        .any(|start| line.starts_with(start))
}

fn names_an_error(end: &LogEnd) -> bool {
    end.shape != LineShape::LastWords
}

/// Of two equally good ones, the later is nearer to the end.
fn is_better(later: &LogEnd, earlier: Option<&LogEnd>) -> bool {
    earlier.is_none_or(|earlier| later.is_marked_failed >= earlier.is_marked_failed)
}

#[cfg(test)]
mod tests;

//! The lines of one step, of which only the likeliest key lines and their surroundings are kept.

use std::{
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

use regex::Regex;

use super::shapes::{self, Weight};
use crate::{
    model::{LineShape, LogEnd, TestProgress, Time},
    recognize::cut,
};

const LINES_BEFORE: usize = 15;
const LINES_AFTER: usize = 25;
const LAST_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 500;
/// An error further from the step's end than this has probably been survived.
const RECENT_LINES: usize = 300;
/// Compile errors further apart than this are of different builds.
const SAME_BUILD_LINES: usize = 5000;

#[derive(Default)]
pub struct StepLog {
    command: String,
    /// How many lines it has had.
    length: usize,
    recent: VecDeque<Rc<str>>,
    candidates: BTreeMap<Weight, Candidate>,
    last_output: Option<Rc<str>>,
    is_marked_failed: bool,
    pub failed_at: Option<Time>,
}

struct Candidate {
    /// Its place among the step's lines.
    number: usize,
    /// The place of the last line that named a test as failed because of it.
    recalled_at: Option<usize>,
    /// The lines before it, itself, and those after it.
    surroundings: Vec<Rc<str>>,
    own_index: usize,
}

impl StepLog {
    pub fn of_command(command: &str) -> Self {
        Self { command: cut(command, MAX_LINE_BYTES).to_owned(), ..Self::default() }
    }

    pub fn marked_failed_at(&mut self, time: Option<Time>) {
        self.is_marked_failed = true;
        self.failed_at = time;
    }

    pub fn push(&mut self, line: &str, patterns: &[Regex]) {
        let Some(line) = self.keep(line) else { return };
        if shapes::is_output(&line) {
            self.last_output = Some(Rc::clone(&line));
        }
        let is_configured = patterns.iter().any(|pattern| pattern.is_match(&line));
        let weight = if is_configured { Some(Weight::Configured) } else { shapes::weigh(&line) };
        let Some(weight) = weight else { return };
        if weight == Weight::Error && shapes::names_failed_test(&line) && self.recall_reason() {
            return;
        }
        // A compiler's later errors follow from its first. Of all others, the last was the end.
        let follows_first = weight == Weight::Compile
            && self
                .candidates
                .get(&weight)
                .is_some_and(|first| self.is_near(first, SAME_BUILD_LINES));
        if !follows_first {
            self.candidates.insert(weight, self.newest_line());
        }
    }

    /// Keeps the error of a failed test recent, in place of the test's name. False if there is none.
    fn recall_reason(&mut self) -> bool {
        let Some(reason) = self.candidates.get_mut(&Weight::Error) else { return false };
        if reason.recalled_at.is_none() && self.length - reason.number > LINES_AFTER {
            return false;
        }
        reason.recalled_at = Some(self.length);
        true
    }

    fn keep(&mut self, line: &str) -> Option<Rc<str>> {
        if line.is_empty() || line.starts_with("##[endgroup]") {
            return None;
        }
        let line: Rc<str> = cut(line, MAX_LINE_BYTES).into();
        self.length += 1;
        if self.recent.len() > LINES_BEFORE {
            self.recent.pop_front();
        }
        self.recent.push_back(Rc::clone(&line));
        for candidate in self.candidates.values_mut() {
            if self.length - candidate.number <= LINES_AFTER {
                candidate.surroundings.push(Rc::clone(&line));
            }
        }
        Some(line)
    }

    fn newest_line(&self) -> Candidate {
        Candidate {
            number: self.length,
            recalled_at: None,
            surroundings: self.recent.iter().cloned().collect(),
            own_index: self.recent.len().saturating_sub(1),
        }
    }

    fn is_near(&self, candidate: &Candidate, lines: usize) -> bool {
        self.length - candidate.recalled_at.unwrap_or(candidate.number) <= lines
    }

    /// The weightiest line, where a recent error outweighs any that lies far back. A build goes on
    /// for long after its first error, so that one counts as recent once the build has given up.
    fn best(&self) -> Option<(Weight, &Candidate)> {
        let has_relay = self.candidates.contains_key(&Weight::Relay);
        let ranked = self.candidates.iter().map(|(&weight, candidate)| {
            let is_recent = match weight {
                Weight::Configured => true,
                Weight::Compile if has_relay => true,
                _ => self.is_near(candidate, RECENT_LINES),
            };
            (is_recent && weight >= Weight::Error, is_recent, weight, candidate)
        });
        let credible =
            ranked.filter(|&(_, is_recent, weight, _)| is_recent || weight >= Weight::Error);
        let best =
            credible.max_by_key(|&(is_recent_error, _, weight, _)| (is_recent_error, weight));
        best.map(|(_, _, weight, candidate)| (weight, candidate))
    }

    /// `verdict` is the CI system's line on how the step ended. `None` for a step without lines.
    pub fn finish(
        mut self,
        verdict: Option<(&str, LineShape)>,
        progress: TestProgress,
    ) -> Option<LogEnd> {
        if let Some((line, _)) = verdict {
            self.keep(line);
        }
        let newest = self.newest_line();
        let newest_text = without_mark(newest.surroundings.last()?).to_owned();
        let (key_line, shape, shown) = match (verdict, self.best(), &self.last_output) {
            (_, Some((Weight::Configured, found)), _) => (found.text(), LineShape::Error, found),
            (Some((_, shape)), _, _) if shape != LineShape::Bare => (newest_text, shape, &newest),
            (_, Some((weight, found)), _) => (found.text(), shape_of(weight), found),
            (_, None, Some(output)) => (output.trim().to_owned(), LineShape::LastWords, &newest),
            (Some(_), None, None) => (newest_text, LineShape::Bare, &newest),
            (None, None, None) => return None,
        };
        Some(LogEnd {
            key_line,
            shape,
            excerpt: self.excerpt(shown),
            is_marked_failed: self.is_marked_failed,
            command: self.command.clone(),
            progress,
            reproduce: None,
        })
    }

    /// The key line's surroundings, and then the step's last lines.
    fn excerpt(&self, around: &Candidate) -> String {
        let mut lines: Vec<&str> = around.surroundings.iter().map(|line| &**line).collect();
        let left_out = (self.length - around.number).saturating_sub(LINES_AFTER);
        if left_out > LAST_LINES {
            lines.push("…");
        }
        let last_lines = self.recent.iter().rev().take(left_out.min(LAST_LINES)).rev();
        lines.extend(last_lines.map(|line| &**line));
        lines.join("\n")
    }
}

impl Candidate {
    /// A line that only announces its reason gets the next one too.
    fn text(&self) -> String {
        let mut lines = self.surroundings[self.own_index..].iter();
        let mut next = || Some(shapes::without_prefixes(without_mark(lines.next()?)).trim());
        let own = next().unwrap_or_default();
        match next() {
            Some(reason) if own.ends_with(':') || own.ends_with(": Failure") => {
                format!("{own} {reason}")
            }
            _ => own.to_owned(),
        }
    }
}

fn without_mark(line: &str) -> &str {
    line.strip_prefix("##[error]").unwrap_or(line)
}

fn shape_of(weight: Weight) -> LineShape {
    match weight {
        Weight::Compile => LineShape::CompileError,
        Weight::Relay => LineShape::Bare,
        Weight::Statement | Weight::Error | Weight::Fault | Weight::Configured => LineShape::Error,
    }
}

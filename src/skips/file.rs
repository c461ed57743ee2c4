//! What a reader is given, and what it gives back.

use std::{collections::BTreeMap, ops::Range};

use super::matching::Matcher;
use crate::{
    model::{Excerpt, Selector, SkipEntry},
    recognize::{Targets, cut},
};

const EXCERPT_CONTEXT: usize = 4;
const MAX_EXCERPT_LINE_BYTES: usize = 400;
const MAX_PATTERN_BYTES: usize = 2000;

/// A repository at one commit, or as much of it as there is.
#[derive(Default)]
pub struct Tree {
    /// Each file's text, or why it cannot be read.
    pub(super) texts: BTreeMap<String, Result<String, String>>,
    /// It is a whole repository, so a file that it lacks does not exist.
    pub is_whole: bool,
}

impl Tree {
    pub fn insert(&mut self, path: String, text: Result<String, String>) {
        self.texts.insert(path, text.map(with_plain_spacing));
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.texts.get(path)?.as_deref().ok()
    }
}

/// With line feeds for line ends, plain spaces for no-break ones, and no NUL.
fn with_plain_spacing(text: String) -> String {
    if !text.contains(['\r', '\0', '\u{a0}']) {
        return text;
    }
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "").replace('\u{a0}', " ")
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: i32,
    pub problem: String,
}

/// Lines are counted from zero here, and from one in what users see.
pub struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub tree: &'a Tree,
    pub targets: &'a Targets,
    lines: std::cell::OnceCell<Vec<&'a str>>,
}

pub struct Found {
    pub entry: SkipEntry,
    /// Entries of one group are always in force together, so that one can make another redundant.
    pub group: String,
    pub removal: Removal,
}

/// What has to go from the file to take an entry out.
pub enum Removal {
    /// The pattern, with its option, quotes or separator.
    Word,
    Rows(Range<usize>),
    /// Taking it out safely needs a person.
    ByHand,
}

impl Found {
    pub fn row(&self) -> usize {
        self.entry.line.unsigned_abs() as usize - 1
    }
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl<'a> File<'a> {
    pub fn new(path: &'a str, text: &'a str, tree: &'a Tree, targets: &'a Targets) -> Self {
        Self { path, text, tree, targets, lines: std::cell::OnceCell::new() }
    }

    pub fn name(&self) -> &str {
        name_of(self.path)
    }

    pub fn has_ending(&self, endings: &[&str]) -> bool {
        self.name()
            .rsplit_once('.')
            .is_some_and(|(_, own)| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
    }

    pub fn lines(&self) -> &[&'a str] {
        self.lines.get_or_init(|| self.text.split_terminator('\n').collect())
    }

    pub fn row_at(&self, offset: usize) -> usize {
        let at = self.text.as_ptr().addr() + offset;
        self.lines().partition_point(|line| line.as_ptr().addr() <= at).saturating_sub(1)
    }

    pub fn found(&self, row: usize, mechanism: &str, selector: Selector, pattern: &str) -> Found {
        let pattern = cut(pattern, MAX_PATTERN_BYTES).to_owned();
        let entry = SkipEntry {
            line: line_number(row),
            mechanism: mechanism.to_owned(),
            defect: Matcher::new(&selector, &pattern, self.path, "").err(),
            pattern,
            selector,
            ..SkipEntry::default()
        };
        Found { entry, group: self.path.to_owned(), removal: Removal::Word }
    }

    pub fn error(&self, row: usize, problem: impl Into<String>) -> ParseError {
        ParseError { line: line_number(row), problem: problem.into() }
    }

    /// The row, with those around it.
    pub fn excerpt(&self, row: usize) -> Excerpt {
        let first = row.saturating_sub(EXCERPT_CONTEXT);
        let shown = self.lines().iter().take(row + EXCERPT_CONTEXT + 1).skip(first);
        Excerpt {
            first_line: line_number(first),
            lines: shown.map(|line| cut(line, MAX_EXCERPT_LINE_BYTES).to_owned()).collect(),
        }
    }
}

fn line_number(row: usize) -> i32 {
    i32::try_from(row + 1).unwrap_or(i32::MAX)
}

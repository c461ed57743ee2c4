//! What a reader is given, and what it gives back.

use std::{cell::OnceCell, ops::Range};

use tree_sitter::Node;

use super::{
    matching::Matcher,
    meaning::Library,
    syntax::{self, Grammar},
    tree::Tree,
};
use crate::{
    model::{Excerpt, Selector, SkipEntry, text::file_name},
    recognize::{Targets, cut},
};

const EXCERPT_CONTEXT: usize = 4;
const MAX_EXCERPT_LINE_BYTES: usize = 400;
const MAX_PATTERN_BYTES: usize = 2000;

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
    pub library: &'a Library<'a>,
    lines: OnceCell<Vec<&'a str>>,
    original_lines: OnceCell<Option<Vec<&'a str>>>,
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
    /// As `Word`, for a text of its line that is not its pattern.
    Text(String),
    Rows(Range<usize>),
    /// Taking it out safely needs a person.
    ByHand,
}

impl Found {
    pub fn row(&self) -> usize {
        self.entry.line.unsigned_abs() as usize - 1
    }
}

impl<'a> File<'a> {
    pub fn new(path: &'a str, text: &'a str, library: &'a Library<'a>) -> Self {
        let Library { tree, targets, .. } = *library;
        Self {
            path,
            text,
            tree,
            targets,
            library,
            lines: OnceCell::new(),
            original_lines: OnceCell::new(),
        }
    }

    /// The text of a node of its syntax tree.
    pub fn of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a named part of the node, or nothing.
    pub fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |part| self.of(part))
    }

    /// A file with a syntax error is refused whole: entries after the error would seem to be gone.
    pub fn parse_strictly(
        &self,
        grammar: Grammar,
        name: &str,
    ) -> Result<tree_sitter::Tree, ParseError> {
        let tree = self.parse(self.text, grammar)?;
        if !tree.root_node().has_error() {
            return Ok(tree);
        }
        let nodes = syntax::descendants(tree.root_node());
        let first =
            nodes.filter(|node| node.is_error() || node.is_missing()).min_by_key(Node::end_byte);
        Err(self.error(first.map_or(0, syntax::row), format!("the {name} syntax cannot be read")))
    }

    /// Of the file, or of a part of it.
    pub fn parse(&self, text: &str, grammar: Grammar) -> Result<tree_sitter::Tree, ParseError> {
        syntax::parse_text(text, grammar).map_err(|why| self.error(0, why.to_string()))
    }

    pub fn name(&self) -> &str {
        file_name(self.path)
    }

    pub fn has_ending(&self, endings: &[&str]) -> bool {
        self.name()
            .rsplit_once('.')
            .is_some_and(|(_, own)| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
    }

    pub fn lines(&self) -> &[&'a str] {
        self.lines.get_or_init(|| self.text.split_terminator('\n').collect())
    }

    /// As they are stored, with their ends. `None` if no patch can fit them.
    pub fn original_lines(&self) -> Option<&[&'a str]> {
        let split = || Some(self.tree.original(self.path)?.split_inclusive('\n').collect());
        self.original_lines.get_or_init(split).as_deref()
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

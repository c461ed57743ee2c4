//! The annotation table, which people edit in a spreadsheet.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::BufReader,
};

use crate::{
    model::{Annotation, Annotations, TestName},
    reports::{
        self,
        parity_csv::{self, NOTE_COLUMNS, TEST_COLUMNS},
        table::{self, Table},
    },
    triage::categories::Categories,
};

const MAX_CELL_BYTES: usize = 5000;

pub type Edits = BTreeMap<TestName, AnnotationEdit>;

/// `None` leaves a field as it is, and an empty text clears it.
#[derive(Clone, Default, PartialEq)]
pub struct AnnotationEdit {
    pub reason: Option<String>,
    pub assignee: Option<String>,
    pub comments: Option<String>,
}

struct Contradiction;

impl AnnotationEdit {
    pub(super) fn applied_to(self, old: Annotation) -> Annotation {
        Annotation {
            reason: self.reason.unwrap_or(old.reason),
            assignee: self.assignee.unwrap_or(old.assignee),
            comments: self.comments.unwrap_or(old.comments),
        }
    }

    /// A parity sheet has a test once for each configuration, and mostly a note in one of them.
    fn add_row(&mut self, row: Self) -> Result<(), Contradiction> {
        add_cell(&mut self.reason, row.reason)?;
        add_cell(&mut self.assignee, row.assignee)?;
        add_cell(&mut self.comments, row.comments)
    }
}

fn add_cell(known: &mut Option<String>, cell: Option<String>) -> Result<(), Contradiction> {
    let is_blank = |cell: &Option<String>| cell.as_deref().is_none_or(str::is_empty);
    if is_blank(known) {
        *known = cell.or(known.take());
    } else if !is_blank(&cell) && *known != cell {
        return Err(Contradiction);
    }
    Ok(())
}

/// One that says something of a test.
pub struct Row {
    line: u64,
    /// The tests that its cells can stand for, the likeliest first.
    pub names: Vec<TestName>,
    cells: AnnotationEdit,
    /// Set in a parity sheet.
    on_rocm: Option<OnRocm>,
}

struct OnRocm {
    has_passed: bool,
    message: String,
}

/// The error says what is wrong, and in which line.
pub fn read(bytes: &[u8]) -> Result<Vec<Row>, String> {
    let text = reports::to_utf8(bytes).map_err(|error| error.to_string())?;
    let mut table = Table::open(BufReader::new(text), &TEST_COLUMNS)?;
    let columns = NOTE_COLUMNS.map(|name| table.column(name));
    if columns.iter().all(Option::is_none) {
        let problem = "the header has none of the columns skip_reason, assignee and comments";
        return Err(table.problem(problem));
    }
    let (status, message) = (table.column("status_rocm"), table.column("message_rocm"));
    let mut rows = Vec::new();
    while table.advance()? {
        let mut names = vec![parity_csv::test_of(&table)?];
        names.extend(parity_csv::other_tests_of(&table));
        names.dedup();
        let [reason, assignee, comments] =
            columns.map(|column| column.is_some().then(|| table.cell(column)));
        let on_rocm = status.map(|_| OnRocm {
            has_passed: table.cell(status).eq_ignore_ascii_case("PASSED"),
            message: parity_csv::message_of(&table.cell(message)),
        });
        let cells = AnnotationEdit { reason, assignee, comments };
        rows.push(Row { line: table.line, names, cells, on_rocm });
    }
    Ok(rows)
}

/// What a table is read against.
pub struct Present<'a> {
    pub annotations: &'a Annotations,
    pub rules: &'a Categories,
    /// At least those of the rows' names that are of tests.
    pub tests: &'a BTreeSet<TestName>,
}

/// What people have changed in the rows. The error says what is wrong, and in which line.
pub fn edits(rows: Vec<Row>, present: &Present<'_>) -> Result<Edits, String> {
    let mut edits = Edits::new();
    let mut first_lines = BTreeMap::new();
    for row in rows {
        let line = row.line;
        let (test, changed) = row.changes(present);
        if changed == AnnotationEdit::default() {
            continue;
        }
        let cells = [&changed.reason, &changed.assignee, &changed.comments];
        if cells.into_iter().flatten().any(|cell| cell.len() > MAX_CELL_BYTES) {
            return Err(format!(
                "line {line}: a cell is longer than the limit of {MAX_CELL_BYTES} bytes; is a quote left open?"
            ));
        }
        let first_line = *first_lines.entry(test.clone()).or_insert(line);
        edits.entry(test).or_default().add_row(changed).map_err(|Contradiction| {
            format!("line {line}: line {first_line} says something else of the same test")
        })?;
    }
    Ok(edits)
}

impl Row {
    /// Whether it can neither set nor clear anything, as most rows of a sheet cannot.
    pub fn is_idle(&self, stored: &Annotations) -> bool {
        let cells = [&self.cells.reason, &self.cells.assignee, &self.cells.comments];
        cells.into_iter().flatten().all(String::is_empty)
            && !self.names.iter().any(|name| stored.contains_key(name))
    }

    /// Its test, and the cells that differ from what a download would have in them.
    fn changes(self, present: &Present<'_>) -> (TestName, AnnotationEdit) {
        let known = self.names.iter().find(|name| present.tests.contains(name));
        let annotated = || self.names.iter().find(|name| present.annotations.contains_key(name));
        let test = known.or_else(annotated).unwrap_or(&self.names[0]).clone();
        let stored = present.annotations.get(&test).cloned().unwrap_or_default();
        // A sheet has no reason where the test passes, and the rules' where nobody has typed one.
        let is_derived = |reason: &String| {
            self.on_rocm.as_ref().is_some_and(|rocm| {
                (rocm.has_passed && reason.is_empty())
                    || (stored.reason.is_empty()
                        && present.rules.gives(&rocm.message, &test, reason))
            })
        };
        let changed = |cell: Option<String>, stored: &str| {
            cell.filter(|cell| !cell.split_whitespace().eq(stored.split_whitespace()))
        };
        let edit = AnnotationEdit {
            reason: changed(self.cells.reason, &stored.reason).filter(|reason| !is_derived(reason)),
            assignee: changed(self.cells.assignee, &stored.assignee),
            comments: changed(self.cells.comments, &stored.comments),
        };
        (test, edit)
    }
}

/// As TSV, without the annotations that people have emptied.
pub fn write(all: &Annotations) -> std::io::Result<Vec<u8>> {
    let header = ["test_file", "test_name", "test_class", "skip_reason", "assignee", "comments"];
    let filled = all.iter().filter(|(_, note)| **note != Annotation::default());
    let rows = filled.map(|(test, note)| {
        let [file, class, name] = parity_csv::cells_of(test);
        [file, name, class, note.reason.clone(), note.assignee.clone(), note.comments.clone()]
    });
    table::write(b'\t', header, rows)
}

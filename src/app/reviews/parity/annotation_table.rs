//! The annotation table, which people edit in a spreadsheet.

use std::{collections::BTreeMap, io::BufReader};

use crate::{
    model::{Annotation, Annotations, TestName},
    reports::{
        self,
        parity_csv::{self, NOTE_COLUMNS, TEST_COLUMNS},
        table::{self, Table},
    },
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
        *known = cell;
    } else if !is_blank(&cell) && *known != cell {
        return Err(Contradiction);
    }
    Ok(())
}

/// The error says what is wrong, and in which line.
pub fn read(bytes: &[u8]) -> Result<Edits, String> {
    let text = reports::to_utf8(bytes).map_err(|error| error.to_string())?;
    let mut table = Table::open(BufReader::new(text), &TEST_COLUMNS)?;
    let columns = NOTE_COLUMNS.map(|name| table.column(name));
    if columns.iter().all(Option::is_none) {
        let problem = "the header has none of the columns skip_reason, assignee and comments";
        return Err(table.problem(problem));
    }
    let mut edits = Edits::new();
    let mut first_lines = BTreeMap::new();
    while table.advance()? {
        let test = parity_csv::test_of(&table)?;
        let cells = columns.map(|column| column.is_some().then(|| table.cell(column)));
        if cells.iter().flatten().any(|cell| cell.len() > MAX_CELL_BYTES) {
            return Err(table.problem(&format!(
                "a cell is longer than the limit of {MAX_CELL_BYTES} bytes; is a quote left open?"
            )));
        }
        let [reason, assignee, comments] = cells;
        let first_line = *first_lines.entry(test.clone()).or_insert(table.line);
        let edit = edits.entry(test).or_default();
        edit.add_row(AnnotationEdit { reason, assignee, comments }).map_err(|Contradiction| {
            table.problem(&format!("line {first_line} says something else of the same test"))
        })?;
    }
    Ok(edits)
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

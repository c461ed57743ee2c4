//! The annotation table, which people edit in a spreadsheet: a reason, assignee and comments per test.

use std::{collections::BTreeMap, io::BufReader};

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{Annotation, Annotations, TestName},
    reports::{
        self,
        parity_csv::{self, NOTE_COLUMNS, TEST_COLUMNS},
        table::{self, Table},
    },
    store::{Db, events, results::lanes, reviews::annotations},
};

const MAX_CELL_BYTES: usize = 5000;

/// For each test its reason, assignee and comments; `None` leaves one as it is.
pub type Entries = BTreeMap<TestName, [Option<String>; 3]>;

#[derive(Serialize, JsonSchema)]
pub struct Amendment {
    pub test: TestName,
    pub before: Annotation,
    pub after: Annotation,
}

pub fn read(bytes: &[u8]) -> Result<Entries, String> {
    let mut table = Table::open(
        BufReader::new(reports::to_utf8(bytes).map_err(|error| error.to_string())?),
        &TEST_COLUMNS,
    )?;
    let columns = NOTE_COLUMNS.map(|name| table.column(name));
    if columns == [None; 3] {
        return Err(
            table.problem("the header has none of the columns skip_reason, assignee and comments")
        );
    }
    let (mut entries, mut lines) = (Entries::new(), BTreeMap::new());
    while table.advance()? {
        let (test, cells) = (
            parity_csv::test_of(&table)?,
            columns.map(|column| column.map(|_| table.cell(column))),
        );
        if cells.iter().flatten().any(|cell| cell.len() > MAX_CELL_BYTES) {
            return Err(table.problem(&format!(
                "a cell is longer than the limit of {MAX_CELL_BYTES} bytes; is a quote left open?"
            )));
        }
        // A parity sheet has a test once for each configuration, and mostly a note in one of them.
        let first = *lines.entry(test.clone()).or_insert(table.line);
        for (known, cell) in entries.entry(test).or_default().iter_mut().zip(cells) {
            match (known.as_deref().unwrap_or_default(), cell.as_deref().unwrap_or_default()) {
                ("", _) => *known = cell,
                (old, new) if new.is_empty() || old == new => {}
                _ => {
                    return Err(table
                        .problem(&format!("line {first} says something else of the same test")));
                }
            }
        }
    }
    Ok(entries)
}

pub fn write(all: &Annotations) -> std::io::Result<Vec<u8>> {
    let rows =
        all.iter().filter(|(_, note)| **note != Annotation::default()).map(|(test, note)| {
            let [file, class, name] = parity_csv::cells_of(test);
            [file, name, class, note.reason.clone(), note.assignee.clone(), note.comments.clone()]
        });
    table::write(
        b'\t',
        ["test_file", "test_name", "test_class", "skip_reason", "assignee", "comments"],
        rows,
    )
}

/// Returns what changes. It is kept only if the caller commits its transaction.
pub async fn apply(
    db: &mut Db,
    actor: &str,
    project: &str,
    entries: Entries,
) -> Result<Vec<Amendment>> {
    lanes::lock_project(db, project).await?;
    let stored = annotations::of_project(db, project).await?;
    let amend = |(test, [reason, assignee, comments]): (TestName, [Option<String>; 3])| {
        let before = stored.get(&test).cloned().unwrap_or_default();
        let old = before.clone();
        let after = Annotation {
            reason: reason.unwrap_or(old.reason),
            assignee: assignee.unwrap_or(old.assignee),
            comments: comments.unwrap_or(old.comments),
        };
        (before != after).then_some(Amendment { test, before, after })
    };
    let changes: Vec<Amendment> = entries.into_iter().filter_map(amend).collect();
    if !changes.is_empty() {
        annotations::replace(
            db,
            project,
            &changes.iter().map(|change| (change.test.clone(), change.after.clone())).collect(),
        )
        .await?;
        events::record(
            db,
            Some(actor),
            &[format!("annotations {project}")],
            "changed",
            &serde_json::to_string(&changes)?,
        )
        .await?;
    }
    Ok(changes)
}

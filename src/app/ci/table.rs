//! A grid laid out for reading: a table for each OS, with the quiet rows set apart.

use std::collections::BTreeMap;

use crate::{
    config::Config,
    model::{Os, Target},
    triage::grid::{Cell, CellState, Grid, Untested},
};

pub struct Table<'a> {
    pub os: Os,
    pub columns: Vec<Column<'a>>,
    /// Those with something new first, and then those that fail on the most targets.
    pub rows: Vec<Row<'a>>,
    /// They passed wherever anything was tested.
    pub green_rows: Vec<Row<'a>>,
}

pub struct Column<'a> {
    pub target: Target,
    /// Set if nothing was tested there.
    pub untested: Option<&'a Untested>,
    pub failed: usize,
}

pub struct Row<'a> {
    pub component: &'a str,
    /// One for each column; `None` where the component is not tested.
    pub cells: Vec<Option<&'a Cell>>,
}

impl Row<'_> {
    fn count(&self, is_so: fn(&Cell) -> bool) -> usize {
        self.cells.iter().flatten().filter(|cell| is_so(cell)).count()
    }
}

pub fn of<'a>(grid: &'a Grid, config: &Config) -> Vec<Table<'a>> {
    let tables = Os::ALL.into_iter().map(|os| table(grid, os, config));
    tables.filter(|table| !table.columns.is_empty()).collect()
}

fn table<'a>(grid: &'a Grid, os: Os, config: &Config) -> Table<'a> {
    let cells = Vec::from_iter(grid.cells.iter().filter(|cell| cell.place.os == os));
    let column = |target: Target| {
        let mut wholly_untested = grid.untested.iter().filter(|one| !one.is_in_part);
        let own = cells.iter().filter(|cell| cell.place.target == target);
        Column {
            untested: wholly_untested.find(|one| one.os == os && one.target == target),
            failed: own.filter(|cell| cell.state == CellState::Failed).count(),
            target,
        }
    };
    let targets = config.targets.in_order(cells.iter().map(|cell| &cell.place.target));
    let columns = Vec::from_iter(targets.into_iter().map(column));

    let mut by_component: BTreeMap<&str, Vec<&Cell>> = BTreeMap::new();
    for cell in &cells {
        by_component.entry(&cell.place.component).or_default().push(cell);
    }
    let rows = by_component.into_iter().map(|(component, own)| {
        let in_column = |column: &Column<'_>| {
            own.iter().copied().find(|cell| cell.place.target == column.target)
        };
        Row { component, cells: columns.iter().map(in_column).collect() }
    });
    let is_green = |row: &Row<'_>| {
        let in_tested =
            row.cells.iter().zip(&columns).filter(|(_, column)| column.untested.is_none());
        let mut cells = in_tested.filter_map(|(cell, _)| *cell).peekable();
        cells.peek().is_some() && cells.all(|cell| cell.state == CellState::Passed)
    };
    let (green_rows, mut rows): (Vec<_>, Vec<_>) = rows.partition(is_green);
    rows.sort_by_key(|row| {
        let failed = row.count(|cell| cell.state == CellState::Failed);
        std::cmp::Reverse((row.count(|cell| cell.is_new) > 0, failed))
    });
    Table { os, columns, rows, green_rows }
}

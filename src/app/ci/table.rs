//! A grid laid out for reading: a table for each OS, with the quiet rows set apart.

use std::collections::{BTreeMap, BTreeSet};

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
    /// They passed wherever anything was tested, as they did before.
    pub green_rows: Vec<Row<'a>>,
    /// They belong only to targets on which nothing was tested.
    pub untested_rows: Vec<Row<'a>>,
}

impl Table<'_> {
    /// Those of its red cells.
    pub fn tickets(&self) -> BTreeSet<&String> {
        let cells = self.rows.iter().flat_map(|row| row.cells.iter().flatten());
        let red = cells.filter(|cell| cell.state == CellState::Failed);
        red.flat_map(|cell| &cell.tickets).collect()
    }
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

    /// Its cells on the targets on which anything was tested.
    fn in_tested(&self, columns: &[Column<'_>]) -> impl Iterator<Item = &Cell> {
        let tested = self.cells.iter().zip(columns).filter(|(_, column)| column.untested.is_none());
        tested.filter_map(|(cell, _)| *cell)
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
    let (untested_rows, rows): (Vec<_>, Vec<_>) =
        rows.partition(|row| row.in_tested(&columns).next().is_none());
    let is_green = |row: &Row<'_>| {
        row.in_tested(&columns).all(|cell| cell.state == CellState::Passed && !cell.has_recovered)
    };
    let (green_rows, mut rows): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_green);
    rows.sort_by_key(|row| {
        let failed = row.count(|cell| cell.state == CellState::Failed);
        std::cmp::Reverse((row.count(|cell| cell.is_new) > 0, failed))
    });
    Table { os, columns, rows, green_rows, untested_rows }
}

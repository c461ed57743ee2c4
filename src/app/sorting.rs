//! Puts a list in the order of one of its columns.

use std::cmp::Reverse;

use serde::Deserialize;

use super::{Error, Result, Window};
use crate::model::{Target, Time, Took};

/// What a row has in a column.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Number(i64),
    /// In lower case.
    Text(String),
    /// It comes last in both directions.
    Empty,
}

pub trait Sortable {
    /// `None` if the list has no such column.
    fn key(&self, column: &str) -> Option<Key>;
}

impl<T: Sortable + ?Sized> Sortable for &T {
    fn key(&self, column: &str) -> Option<Key> {
        T::key(self, column)
    }
}

#[derive(Clone, Default, Deserialize)]
pub struct Sorting {
    /// A column's name, after a `-` for the largest first.
    sort: Option<String>,
}

impl Sorting {
    pub fn is_asked_for(&self) -> bool {
        self.sort.is_some()
    }

    /// Rows that tie stay in the order that they came in.
    pub fn apply<T: Sortable>(&self, rows: &mut [T]) -> Result<()> {
        let Some(order) = &self.sort else { return Ok(()) };
        let column = order.trim_start_matches('-');
        if rows.first().is_some_and(|row| row.key(column).is_none()) {
            return Err(Error::BadRequest(format!(
                "This list has no column “{column}” to sort by."
            )));
        }
        if order.starts_with('-') {
            rows.sort_by_cached_key(|row| {
                Reverse(row.key(column).filter(|key| *key != Key::Empty))
            });
        } else {
            rows.sort_by_cached_key(|row| row.key(column));
        }
        Ok(())
    }

    /// The rows to read for a page of a list with no end, of which only the `newest` can be sorted.
    pub fn rows_for(&self, page: Window, newest: i64) -> Window {
        if self.is_asked_for() { Window { offset: 0, limit: newest } } else { page }
    }

    /// The page, from the rows that [`Self::rows_for`] names.
    pub fn page_of<T: Sortable>(&self, mut rows: Vec<T>, page: Window) -> Result<Vec<T>> {
        if !self.is_asked_for() {
            return Ok(rows);
        }
        self.apply(&mut rows)?;
        Ok(page.take(rows))
    }
}

impl Key {
    pub fn number(number: impl TryInto<i64>) -> Self {
        number.try_into().map_or(Self::Empty, Self::Number)
    }

    /// To a millionth.
    pub fn fraction(fraction: f64) -> Self {
        Self::Number((fraction * 1e6) as i64)
    }

    pub fn text(text: impl AsRef<str>) -> Self {
        match text.as_ref() {
            "" => Self::Empty,
            text => Self::Text(text.to_lowercase()),
        }
    }

    pub fn time(time: Time) -> Self {
        Self::Number(time.timestamp())
    }

    pub fn took(took: Took) -> Self {
        Self::number(took.millis())
    }

    /// Shorter names come first, so that gfx942 stands before gfx1100.
    pub fn target(target: &Target) -> Self {
        Self::Text(format!("{:03}{target}", target.as_str().len()))
    }

    pub fn maybe<T>(value: Option<T>, key: impl FnOnce(T) -> Self) -> Self {
        value.map_or(Self::Empty, key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sortable for (&str, i32) {
        fn key(&self, column: &str) -> Option<Key> {
            (column == "name").then(|| Key::text(self.0))
        }
    }

    fn sorted(order: &str) -> Result<Vec<i32>> {
        let mut rows = [("", 0), ("b", 1), ("C", 2), ("a", 3), ("B", 4)];
        Sorting { sort: Some(order.into()) }.apply(&mut rows)?;
        Ok(rows.map(|row| row.1).into())
    }

    #[test]
    fn ties_keep_their_order_and_empty_cells_come_last() {
        assert_eq!(sorted("name").unwrap(), [3, 1, 4, 2, 0]);
        assert_eq!(sorted("-name").unwrap(), [2, 1, 4, 3, 0]);
        assert!(sorted("size").is_err());
    }
}

//! A list can name one ticket or run in row after row. Only its first mention is a link, so that
//! the links of a page lead to different places. A row's own subject is always a link.

use std::{collections::BTreeSet, sync::Mutex};

/// The addresses that a page has linked so far.
#[derive(Default)]
pub struct Mentions(Mutex<BTreeSet<String>>);

impl Mentions {
    pub fn is_first(&self, address: impl ToString) -> bool {
        self.0.lock().is_ok_and(|mut linked| linked.insert(address.to_string()))
    }
}

//! Seek paging, for programs: a page starts after the key of the last item, so items that come or
//! go meanwhile make none repeat or go missing. Pages for people are numbered, by [`Window`].

use super::Window;
use crate::model::Time;

pub struct Seek<K> {
    pub after: Option<K>,
    /// At least one.
    pub limit: usize,
}

pub struct Sought<T, K> {
    pub items: Vec<T>,
    /// The `after` of the next page, if there is one.
    pub next: Option<K>,
}

impl<K: Ord> Seek<K> {
    /// One more than a page, which tells whether there is another.
    pub fn rows_to_fetch(&self) -> i64 {
        self.limit as i64 + 1
    }

    pub fn window(&self) -> Window {
        Window { offset: 0, limit: self.rows_to_fetch() }
    }

    /// For items that the database has sought and ordered.
    pub fn page<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Sought<T, K> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        let next = items.last().filter(|_| has_more).map(key);
        Sought { items, next }
    }

    /// For a whole list, in any order.
    pub fn among<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Sought<T, K> {
        items.retain(|item| self.after.as_ref().is_none_or(|after| key(item) > *after));
        items.sort_by_cached_key(&key);
        self.page(items, key)
    }
}

impl<Id: Copy> Seek<(Time, Id)> {
    /// A made-up key may hold a time that is too early for Postgres.
    pub fn after_time(&self) -> Option<(Time, Id)> {
        self.after.map(|(at, id)| (at.max(Time::default()), id))
    }
}

impl<T, K> Sought<T, K> {
    /// The same page, with each item filled in.
    pub fn with<U>(self, items: Vec<U>) -> Sought<U, K> {
        Sought { items, next: self.next }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_page_with_items_after_it_names_a_next_one() {
        let first = Seek { after: None, limit: 2 }.among(vec![4, 1, 3, 2], |&item| item);
        assert_eq!((first.items, first.next), (vec![1, 2], Some(2)));
        let last = Seek { after: first.next, limit: 2 }.among(vec![4, 1, 3, 2], |&item| item);
        assert_eq!((last.items, last.next), (vec![3, 4], None));
    }
}

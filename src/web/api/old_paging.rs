//! Seek paging: a page starts after the key of the last item, so items that come or go meanwhile
//! make none repeat or go missing.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

pub use super::answers::Listed;
use super::call::Call;
use crate::web::error::{PageError, PageResult};

const MAX_LIMIT: usize = 1000;

impl<T> Listed<T> {
    pub fn with<U>(self, items: Vec<U>) -> Listed<U> {
        Listed { items, next: self.next }
    }
}

pub struct Seek<K> {
    pub after: Option<K>,
    limit: usize,
}

impl<K: Serialize + DeserializeOwned + Ord> Seek<K> {
    pub fn of(call: &Call) -> PageResult<Self> {
        let decode = |text| {
            BASE64_URL_SAFE_NO_PAD
                .decode(text)
                .ok()
                .and_then(|json| serde_json::from_slice(&json).ok())
        };
        let after = call.params.get("after").map(|text| {
            decode(text).ok_or_else(|| {
                PageError::BadRequest("`after` is not the `next` of this list.".into())
            })
        });
        let limit = Some(call.params.parsed("limit")?.unwrap_or(100))
            .filter(|limit| (1..=MAX_LIMIT).contains(limit));
        Ok(Self {
            after: after.transpose()?,
            limit: limit.ok_or_else(|| {
                PageError::BadRequest(format!("`limit` is from 1 to {MAX_LIMIT}."))
            })?,
        })
    }

    /// One more than a page, which tells whether there is another.
    pub fn fetch(&self) -> i64 {
        self.limit as i64 + 1
    }

    /// For items that the database has sought and ordered.
    pub fn page<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Listed<T> {
        let last = items.get(self.limit).and(items.get(self.limit - 1));
        let next = last
            .and_then(|item| serde_json::to_vec(&key(item)).ok())
            .map(|json| BASE64_URL_SAFE_NO_PAD.encode(json));
        items.truncate(self.limit);
        Listed { items, next }
    }

    /// For a whole list, in any order.
    pub fn among<T>(
        call: &Call,
        mut items: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> PageResult<Listed<T>> {
        let seek = Self::of(call)?;
        items.retain(|item| seek.after.as_ref().is_none_or(|after| key(item) > *after));
        items.sort_by_cached_key(&key);
        Ok(seek.page(items, key))
    }
}

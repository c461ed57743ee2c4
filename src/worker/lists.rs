//! Lists that are asked for again and again, at no cost to the quota while they stay the same.

use anyhow::Result;
use serde::Serialize;

use super::Worker;
use crate::{
    clients::github::{self, wire::Row},
    store::{
        Db,
        ci::http_pages::{self, SeenPage},
    },
};

/// The rows of the pages that have changed.
pub struct Changed<T> {
    pub rows: Vec<T>,
    pages: Vec<(String, SeenPage)>,
}

impl<T> Changed<T> {
    /// Belongs in the transaction that stores the rows.
    pub async fn mark_seen(&self, db: &mut Db) -> Result<()> {
        for (url, page) in &self.pages {
            http_pages::save(db, url, page).await?;
        }
        Ok(())
    }
}

impl Worker {
    /// A list that is not there is empty.
    pub(super) async fn changed<T: Row>(&self, url: String) -> Result<Changed<T>> {
        self.walk(url, |_| None).await
    }

    /// All rows. Those of pages that have not changed come from the database.
    pub(super) async fn remembered<T: Row + Serialize>(&self, url: String) -> Result<Vec<T>> {
        let all = self.walk(url, |rows| serde_json::to_value(rows).ok()).await?;
        all.mark_seen(&mut self.store.db().await?).await?;
        Ok(all.rows)
    }

    async fn walk<T: Row>(
        &self,
        first_url: String,
        keep: fn(&[T]) -> Option<serde_json::Value>,
    ) -> Result<Changed<T>> {
        let mut found = Changed { rows: Vec::new(), pages: Vec::new() };
        let (mut next, mut visited) = (Some(first_url), Vec::new());
        while let Some(url) = next.take().filter(|url| !visited.contains(url)) {
            let seen = http_pages::get(&mut self.store.db().await?, &url).await?;
            match github::or_none(self.github.page(&url, seen.etag.as_deref()).await)? {
                None => break,
                Some(None) => {
                    found.rows.extend(
                        seen.rows
                            .map(serde_json::from_value::<Vec<T>>)
                            .transpose()?
                            .into_iter()
                            .flatten(),
                    );
                    next = seen.next_url;
                }
                Some(Some(page)) => {
                    let rows = page.rows()?;
                    next.clone_from(&page.next_url);
                    let seen = SeenPage {
                        rows: keep(&rows),
                        etag: page.etag,
                        next_url: page.next_url,
                        total: None,
                    };
                    found.pages.push((url.clone(), seen));
                    found.rows.extend(rows);
                }
            }
            visited.push(url);
        }
        Ok(found)
    }
}

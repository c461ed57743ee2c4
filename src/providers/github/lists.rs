//! Reads GitHub's lists. Those that are asked for again and again cost no quota while they stay the
//! same. A list that is not there, as for something that has been deleted, is empty.

use anyhow::Result;
use serde::Serialize;

use super::context::Context;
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

/// All rows of a list that is asked for once.
pub async fn all<T: Row>(context: &Context, url: &str) -> Result<Vec<T>> {
    let answer = context.github.all(url).await;
    if answer.as_ref().is_err_and(github::Error::may_be_hidden) {
        context.github.ensure_visible(url).await?;
    }
    Ok(github::or_none(answer)?.unwrap_or_default())
}

pub async fn changed<T: Row>(context: &Context, url: String) -> Result<Changed<T>> {
    walk(context, url, |_| None).await
}

/// All rows. Those of pages that have not changed come from the database.
pub async fn remembered<T: Row + Serialize>(context: &Context, url: String) -> Result<Vec<T>> {
    let all = walk(context, url, |rows| serde_json::to_value(rows).ok()).await?;
    let mut db = context.store.db().await?;
    all.mark_seen(&mut db).await?;
    Ok(all.rows)
}

/// What is stored of a page. No connection is held afterwards, while GitHub is asked.
pub async fn last_seen(context: &Context, url: &str) -> Result<SeenPage> {
    let mut db = context.store.db().await?;
    Ok(http_pages::get(&mut db, url).await?)
}

/// `rows_to_keep` gives what is stored of a page, for when it next answers 304.
async fn walk<T: Row>(
    context: &Context,
    first_url: String,
    rows_to_keep: fn(&[T]) -> Option<serde_json::Value>,
) -> Result<Changed<T>> {
    let mut found = Changed { rows: Vec::new(), pages: Vec::new() };
    let mut visited = Vec::new();
    let mut next = Some(first_url);
    while let Some(url) = next.take().filter(|url| !visited.contains(url)) {
        let seen = last_seen(context, &url).await?;
        // An ETag is of no use without the rows that it stands for, where those are needed.
        let lacks_rows = seen.rows.is_none() && rows_to_keep(&[]).is_some();
        let etag = seen.etag.filter(|_| !lacks_rows);
        match context.github.page(&url, etag.as_deref()).await {
            Ok(Some(page)) => {
                let rows = page.rows()?;
                next.clone_from(&page.next_url);
                let seen = SeenPage {
                    rows: rows_to_keep(&rows),
                    etag: page.etag,
                    next_url: page.next_url,
                    total: None,
                };
                found.pages.push((url.clone(), seen));
                found.rows.extend(rows);
            }
            Ok(None) => {
                if let Some(kept) = seen.rows {
                    found.rows.extend(serde_json::from_value::<Vec<T>>(kept)?);
                }
                next = seen.next_url;
            }
            Err(github::Error::Missing { .. }) => {
                context.github.ensure_visible(&url).await?;
                break;
            }
            Err(error) => return Err(error.into()),
        }
        visited.push(url);
    }
    Ok(found)
}

//! ETags of the pages that are polled. One is saved only together with its page's content.

use crate::store::{Db, Result};

#[derive(Clone, Debug, Default)]
pub struct SeenPage {
    pub etag: Option<String>,
    pub next_url: Option<String>,
    pub total: Option<i64>,
    pub rows: Option<serde_json::Value>,
}

pub async fn get(db: &mut Db, url: &str) -> Result<SeenPage> {
    let page = sqlx::query_as!(
        SeenPage,
        "SELECT etag, next_url, total, rows FROM http_page WHERE url = $1",
        url
    );
    Ok(page.fetch_optional(db).await?.unwrap_or_default())
}

pub async fn save(db: &mut Db, url: &str, page: &SeenPage) -> Result<()> {
    sqlx::query!(
        "INSERT INTO http_page (url, etag, next_url, total, rows) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (url) DO UPDATE
         SET etag = excluded.etag, next_url = excluded.next_url, total = excluded.total,
             rows = excluded.rows, fetched_at = now()",
        url,
        page.etag,
        page.next_url,
        page.total,
        page.rows,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Windows of time move on, so old pages are never asked for again.
pub async fn forget_old(db: &mut Db) -> Result<()> {
    sqlx::query!(
        "DELETE FROM http_page WHERE fetched_at < now()
             - CASE WHEN url LIKE '%/commits?%' THEN interval '2 days' ELSE interval '60 days' END"
    )
    .execute(db)
    .await
    .map(drop)
}

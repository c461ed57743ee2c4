//! Which sources are to be polled: at their turn, or sooner because there is news of them.

use std::time::Duration;

use crate::store::{Db, Result};

/// Asks for a poll of the source soon.
pub async fn add(db: &mut Db, source: &str) -> Result<()> {
    sqlx::query!("INSERT INTO prompt VALUES ($1) ON CONFLICT DO NOTHING", source)
        .execute(db)
        .await
        .map(drop)
}

/// A poll that has begun may have missed the news, so its source waits for it to end. However
/// busy a repository is, prompts poll it at most once in five seconds.
pub async fn take(db: &mut Db, sources: &[String]) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        "DELETE FROM prompt
         WHERE source = ANY ($1)
           AND NOT EXISTS (
               SELECT FROM task WHERE key = prompt.source || ' poll' AND given_up_at IS NULL)
           AND NOT EXISTS (
               SELECT FROM repository
               WHERE lower(name) = source AND polled_at > now() - interval '5 seconds')
         RETURNING source",
        sources
    )
    .fetch_all(db)
    .await
}

/// Those that no worker has polled for so long.
pub async fn unpolled(db: &mut Db, sources: &[String], rest: Duration) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT source AS "source!" FROM unnest($1::text[]) source
           WHERE NOT EXISTS (
               SELECT FROM repository
               WHERE lower(name) = source AND polled_at > now() - make_interval(secs => $2))"#,
        sources,
        rest.as_secs_f64()
    )
    .fetch_all(db)
    .await
}

//! Who did what, and when.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Db, Result};
use crate::model::Time;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Event {
    pub id: i64,
    pub at: Time,
    /// `None` for the product itself.
    pub actor: Option<String>,
    pub subject: String,
    pub action: String,
    pub detail: String,
}

pub async fn record(
    db: &mut Db,
    actor: Option<&str>,
    subjects: &[String],
    action: &str,
    detail: &str,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO event (actor, subject, action, detail) SELECT $1, unnest($2::text[]), $3, $4",
        actor,
        subjects,
        action,
        detail
    )
    .execute(db)
    .await
    .map(drop)
}

/// Newest first.
pub async fn of(db: &mut Db, subjects: &[String]) -> Result<Vec<Event>> {
    sqlx::query_as!(
        Event,
        "SELECT id, at, actor, subject, action, detail FROM event
        WHERE subject = ANY ($1) ORDER BY at DESC, id DESC LIMIT 200",
        subjects
    )
    .fetch_all(db)
    .await
}

/// One thing that a person did.
pub async fn record_one(
    db: &mut Db,
    actor: &str,
    subject: &str,
    action: &str,
    detail: &str,
) -> Result<()> {
    record(db, Some(actor), &[subject.to_owned()], action, detail).await
}

/// What people and tokens did, newest first, from below an id.
pub async fn trail(
    db: &mut Db,
    actor: Option<&str>,
    below: Option<i64>,
    limit: i64,
) -> Result<Vec<Event>> {
    sqlx::query_as!(
        Event,
        r#"SELECT id, at, actor, subject, action, left(detail, 2000) AS "detail!" FROM event
        WHERE actor IS NOT NULL
            AND ($1::text IS NULL OR actor = $1)
            AND ($2::bigint IS NULL OR id < $2)
        ORDER BY id DESC LIMIT $3"#,
        actor,
        below,
        limit
    )
    .fetch_all(db)
    .await
}

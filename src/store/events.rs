//! Who did what, and when.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Db, Result};
use crate::model::Time;

/// The action of an event that holds a note.
pub const NOTED: &str = "noted";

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

/// For what a form sends, which a double click sends twice. It is left out where it is what the
/// subject last had, a moment ago. Returns whether it was recorded for any subject.
pub async fn record_once(
    db: &mut Db,
    actor: &str,
    subjects: &[String],
    action: &str,
    detail: &str,
) -> Result<bool> {
    let recorded = sqlx::query!(
        "INSERT INTO event (actor, subject, action, detail)
        SELECT $1, wanted, $3, $4 FROM unnest($2::text[]) wanted
        WHERE NOT EXISTS (
            SELECT FROM event WHERE (subject, actor, action, detail) = (wanted, $1, $3, $4)
                AND at > now() - interval '1 minute'
                AND at = (SELECT max(at) FROM event WHERE subject = wanted)
        )",
        actor,
        subjects,
        action,
        detail
    );
    Ok(recorded.execute(db).await?.rows_affected() > 0)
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

/// Zero if there is none.
pub async fn newest_id(db: &mut Db) -> Result<i64> {
    sqlx::query_scalar!(r#"SELECT coalesce(max(id), 0) AS "id!" FROM event"#).fetch_one(db).await
}

/// Those after an id, newest first.
pub async fn since(db: &mut Db, subjects: &[String], id: i64) -> Result<Vec<Event>> {
    sqlx::query_as!(
        Event,
        "SELECT id, at, actor, subject, action, detail FROM event
        WHERE subject = ANY ($1) AND id > $2 ORDER BY id DESC",
        subjects,
        id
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

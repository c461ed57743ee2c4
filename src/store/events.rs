//! Who did what, and when.

use serde::Serialize;

use super::{Db, Result};
use crate::model::Time;

#[derive(Debug, Serialize)]
pub struct Event {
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
    sqlx::query_as!(Event, "SELECT at, actor, subject, action, detail FROM event WHERE subject = ANY ($1) ORDER BY at DESC, id DESC LIMIT 200", subjects)
        .fetch_all(db).await
}

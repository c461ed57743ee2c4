//! Each form for a new ticket has a token, so that a second click files no second ticket.

use super::causes;
use crate::{
    model::{CauseId, Time},
    store::{Db, LockClass, Result, events},
};

/// Waits for any other filing for the cause to end. `Some` is the ticket that the token was used for.
pub async fn begin(db: &mut Db, cause: CauseId, token: &str) -> Result<Option<String>> {
    let class = LockClass::Filing as i32;
    sqlx::query!("SELECT pg_advisory_xact_lock($1, hashint8($2))", class, cause.0)
        .execute(&mut *db)
        .await?;
    sqlx::query_scalar!(
        "INSERT INTO filing (token) VALUES ($1)
        ON CONFLICT (token) DO UPDATE SET token = $1 RETURNING key",
        token
    )
    .fetch_one(db)
    .await
}

/// A try to which Jira gave no clear answer.
pub struct Unanswered {
    pub summary: String,
    pub sent_at: Time,
}

/// The latest for the cause in the last week, unless a ticket has been filed for it since.
pub async fn unanswered(db: &mut Db, cause: CauseId) -> Result<Option<Unanswered>> {
    sqlx::query_as!(
        Unanswered,
        r#"SELECT summary AS "summary!", sent_at AS "sent_at!" FROM filing
        WHERE cause_id = $1 AND sent_at > now() - interval '7 days' ORDER BY sent_at DESC LIMIT 1"#,
        cause.0
    )
    .fetch_optional(db)
    .await
}

pub async fn note_unanswered(
    db: &mut Db,
    token: &str,
    cause: CauseId,
    summary: &str,
) -> Result<()> {
    sqlx::query!(
        "UPDATE filing SET cause_id = $2, summary = $3, sent_at = now() WHERE token = $1",
        token,
        cause.0,
        summary
    )
    .execute(db)
    .await
    .map(drop)
}

/// The forms of the tries that went unanswered lead to this ticket too.
pub async fn end(db: &mut Db, token: &str, actor: &str, cause: CauseId, key: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE filing SET key = $2, cause_id = NULL, summary = NULL, sent_at = NULL
        WHERE token = $1 OR cause_id = $3",
        token,
        key,
        cause.0
    )
    .execute(&mut *db)
    .await?;
    events::record(db, Some(actor), &[causes::subject(&cause)], "filed", key).await
}

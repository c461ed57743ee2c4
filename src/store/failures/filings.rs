//! Each form for a new ticket has a token, so that a second click files no second ticket.

use super::causes;
use crate::{
    model::CauseId,
    store::{Db, Result, events},
};

/// Waits for any other use of the token to end. `Some` is the ticket that it was used for.
pub async fn begin(db: &mut Db, token: &str) -> Result<Option<String>> {
    sqlx::query_scalar!(
        "INSERT INTO filing (token) VALUES ($1)
        ON CONFLICT (token) DO UPDATE SET token = $1 RETURNING key",
        token
    )
    .fetch_one(db)
    .await
}

pub async fn end(db: &mut Db, token: &str, actor: &str, cause: CauseId, key: &str) -> Result<()> {
    sqlx::query!("UPDATE filing SET key = $2 WHERE token = $1", token, key)
        .execute(&mut *db)
        .await?;
    events::record(db, Some(actor), &[causes::subject(&cause)], "filed", key).await
}

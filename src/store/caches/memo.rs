//! Figures that take seconds to work out. They are kept in the database, so that a worker can work
//! them out for the servers, and so that they outlast a restart.

use serde::{Serialize, de::DeserializeOwned};

use super::question::{Question, digest};
use crate::store::{Db, Result};

/// Another version may work the same question out otherwise.
#[derive(Hash)]
struct OfThisVersion<'a, Q> {
    version: &'static str,
    question: &'a Q,
}

impl<Q: Question> Question for OfThisVersion<'_, Q> {
    type Answer = Q::Answer;
}

fn key(question: &impl Question) -> i64 {
    digest(&OfThisVersion { version: env!("CARGO_PKG_VERSION"), question }) as i64
}

pub async fn get<Q>(db: &mut Db, question: &Q) -> Result<Option<Q::Answer>>
where
    Q: Question<Answer: DeserializeOwned>,
{
    let stored = sqlx::query_scalar!("SELECT value FROM memo WHERE key = $1", key(question))
        .fetch_optional(db)
        .await?;
    Ok(stored.and_then(|text| serde_json::from_str(&text).ok()))
}

pub async fn has_any(db: &mut Db, questions: &[impl Question]) -> Result<bool> {
    let keys = Vec::from_iter(questions.iter().map(key));
    sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM memo WHERE key = ANY ($1)) AS "any!""#, &keys)
        .fetch_one(db)
        .await
}

pub async fn put<Q>(db: &mut Db, question: &Q, answer: &Q::Answer) -> Result<()>
where
    Q: Question<Answer: Serialize>,
{
    forget_old(db).await?;
    let text = serde_json::to_string(answer).map_err(|error| sqlx::Error::Encode(error.into()))?;
    sqlx::query!(
        "INSERT INTO memo (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2",
        key(question),
        text
    )
    .execute(db)
    .await
    .map(drop)
}

/// Whoever adds a row prunes, so the table stays small with or without a worker.
async fn forget_old(db: &mut Db) -> Result<()> {
    let old = sqlx::query!(
        "DELETE FROM memo WHERE key IN (
            SELECT key FROM memo WHERE made_at < now() - interval '14 days' FOR UPDATE SKIP LOCKED)"
    );
    old.execute(db).await.map(drop)
}

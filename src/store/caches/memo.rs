//! Figures that are costly to work out, kept under a hash of all that they rest on.

use serde::{Serialize, de::DeserializeOwned};

use crate::store::{Db, Result};

/// `inputs` must change whenever the value would.
fn key(inputs: &str) -> i64 {
    crate::store::hash64(&[env!("CARGO_PKG_VERSION"), inputs])
}

pub async fn get<T: DeserializeOwned>(db: &mut Db, inputs: &str) -> Result<Option<T>> {
    let stored = sqlx::query_scalar!("SELECT value FROM memo WHERE key = $1", key(inputs))
        .fetch_optional(db)
        .await?;
    Ok(stored.and_then(|text| serde_json::from_str(&text).ok()))
}

pub async fn put(db: &mut Db, inputs: &str, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(error.into()))?;
    sqlx::query!(
        "INSERT INTO memo (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2",
        key(inputs),
        text
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn forget_old(db: &mut Db) -> Result<()> {
    sqlx::query!("DELETE FROM memo WHERE made_at < now() - interval '14 days'")
        .execute(db)
        .await
        .map(drop)
}

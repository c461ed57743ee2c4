//! What all workers know of each provider's rate limits.

use crate::{
    model::{ProviderName, Quota, Time},
    store::{Db, Result},
};

pub async fn save(db: &mut Db, provider: ProviderName, quota: Quota) -> Result<()> {
    sqlx::query!(
        "INSERT INTO quota (provider, allowed, remaining, resets_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT (provider) DO UPDATE SET allowed = $2, remaining = $3, resets_at = $4",
        provider as ProviderName,
        quota.allowed,
        quota.remaining,
        quota.resets_at,
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn get(db: &mut Db, provider: ProviderName) -> Result<Option<Quota>> {
    sqlx::query_as!(
        Quota,
        r#"SELECT allowed AS "allowed!", remaining AS "remaining!", resets_at AS "resets_at!" FROM quota
        WHERE provider = $1 AND allowed IS NOT NULL"#,
        provider as ProviderName,
    )
    .fetch_optional(db)
    .await
}

/// No worker begins a task of the provider until then.
pub async fn pause(db: &mut Db, provider: ProviderName, until: Time) -> Result<()> {
    sqlx::query!(
        "INSERT INTO quota AS known (provider, paused_until) VALUES ($1, $2)
         ON CONFLICT (provider) DO UPDATE SET paused_until = greatest(known.paused_until, $2)",
        provider as ProviderName,
        until,
    )
    .execute(db)
    .await
    .map(drop)
}

/// No worker begins a task of the provider's backfill until then.
pub async fn pause_backfill(db: &mut Db, provider: ProviderName, until: Time) -> Result<()> {
    sqlx::query!(
        "UPDATE quota SET backfill_paused_until = greatest(backfill_paused_until, $2) WHERE provider = $1",
        provider as ProviderName,
        until,
    )
    .execute(db)
    .await
    .map(drop)
}

//! What the trackers have said of each key, and when to ask again.

use std::time::Duration;

use crate::{
    model::TicketState,
    store::{Db, Result},
};

pub const NOT_FOUND: &str = "not found, or no access";

pub struct Due {
    pub key: String,
    pub etag: Option<String>,
}

/// The keys that have not been asked for within `max_age`. They count as asked from now on, so that
/// no other process asks too. A GitHub issue costs a request, so one that only a pull request
/// mentions is left out.
pub async fn claim_due(
    db: &mut Db,
    max_age: Duration,
    can_ask: impl Fn(&str) -> bool,
) -> Result<Vec<Due>> {
    let mut keys = sqlx::query_scalar!(
        r#"SELECT key AS "key!" FROM (
            SELECT key FROM skip_ticket JOIN skip ON skip.id = skip_id WHERE removed_at IS NULL
            UNION SELECT ticket FROM known_issue WHERE is_active
            UNION SELECT key FROM pull_mention JOIN pull USING (repository_id, number)
                WHERE key NOT LIKE '%#%' AND updated_at > now() - interval '90 days'
        ) wanted LEFT JOIN ticket USING (key)
        WHERE asked_at IS NULL OR asked_at <= now()
            - CASE WHEN problem = $2 THEN interval '1 hour' ELSE make_interval(secs => $1) END"#,
        max_age.as_secs_f64(),
        NOT_FOUND,
    )
    .fetch_all(&mut *db)
    .await?;
    keys.retain(|key| can_ask(key));
    sqlx::query_as!(
        Due,
        "INSERT INTO ticket AS known (key) SELECT unnest($1::text[]) ORDER BY 1
        ON CONFLICT (key) DO UPDATE SET asked_at = now()
        WHERE known.asked_at <= now() - make_interval(secs => $2) RETURNING key, etag",
        &keys,
        max_age.as_secs_f64()
    )
    .fetch_all(db)
    .await
}

pub async fn save(db: &mut Db, key: &str, state: &TicketState, etag: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE ticket SET summary = $2, status = $3, is_done = $4, resolution = $5, resolved_at = $6,
            assignee = $7, priority = $8, fix_versions = $9, moved_to = $10, is_pull = $11, etag = $12,
            read_at = now(), problem = NULL
        WHERE key = $1",
        key,
        state.summary,
        state.status,
        state.is_done,
        state.resolution,
        state.resolved_at,
        state.assignee,
        state.priority,
        &state.fix_versions,
        state.moved_to,
        state.is_pull,
        etag,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Keeps the last known state. With no problem, that state is confirmed.
pub async fn keep(db: &mut Db, keys: &[String], problem: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE ticket SET problem = $2, read_at = CASE WHEN $2::text IS NULL THEN now() ELSE read_at END
        WHERE key = ANY ($1)",
        keys,
        problem
    )
    .execute(db)
    .await
    .map(drop)
}

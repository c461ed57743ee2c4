//! What is polled on Buildkite and Jenkins, and how far each has been listed.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{ProviderName, RepositoryId, Time},
    store::{Db, Result},
};

/// A pipeline of Buildkite, a job of Jenkins, or a Jenkins site that a repository's checks link to.
#[derive(Clone, Copy)]
pub struct Feed<'a> {
    pub repository: RepositoryId,
    pub provider: ProviderName,
    /// `ORG/SLUG`, or an address.
    pub name: &'a str,
}

pub struct Polled {
    pub listed_since: Time,
    pub polled_at: Time,
}

pub async fn last_poll(db: &mut Db, feed: Feed<'_>) -> Result<Option<Polled>> {
    sqlx::query_as!(
        Polled,
        "SELECT listed_since, polled_at FROM feed WHERE (repository_id, provider, name) = ($1, $2, $3)",
        feed.repository.0,
        feed.provider as ProviderName,
        feed.name,
    )
    .fetch_optional(db)
    .await
}

/// Belongs in the transaction that queues the rest of the listing.
pub async fn mark_polled(db: &mut Db, feed: Feed<'_>, poll: &Polled) -> Result<()> {
    sqlx::query!(
        "INSERT INTO feed AS known VALUES ($1, $2, $3, $4, $5) ON CONFLICT (repository_id, provider, name)
        DO UPDATE SET polled_at = $5,
            listed_since = CASE WHEN known.polled_at < $4 THEN $4 ELSE least(known.listed_since, $4) END",
        feed.repository.0,
        feed.provider as ProviderName,
        feed.name,
        poll.listed_since,
        poll.polled_at,
    )
    .execute(db)
    .await
    .map(drop)
}

#[derive(Serialize, JsonSchema)]
pub struct FeedStatus {
    pub provider: ProviderName,
    /// A pipeline of Buildkite as `ORG/SLUG`, or the address of a job or a site of Jenkins.
    pub name: String,
    pub repository: String,
    /// Null until a poll has got through.
    pub polled_at: Option<Time>,
    /// Those that have been read.
    pub builds: i64,
    pub newest_build: Option<Time>,
}

pub async fn all(db: &mut Db) -> Result<Vec<FeedStatus>> {
    sqlx::query_as!(
        FeedStatus,
        r#"SELECT feed.provider AS "provider: ProviderName", feed.name, r.name AS repository,
            feed.polled_at AS "polled_at?", read.builds AS "builds!", read.newest_build
        FROM feed JOIN repository r ON r.id = feed.repository_id
        CROSS JOIN LATERAL (
            SELECT count(*) AS builds, max(created_at) AS newest_build FROM pipeline p
            WHERE (p.repository_id, p.provider) = (feed.repository_id, feed.provider) AND read_attempt > 0
                AND (workflow_path = feed.name OR starts_with(provider_id, feed.name))
        ) read
        ORDER BY 1, 2, 3"#
    )
    .fetch_all(db)
    .await
}

/// The names of those that were last polled before then, each with its time.
pub async fn polled_before(db: &mut Db, time: Time) -> Result<Vec<(String, Time)>> {
    let rows =
        sqlx::query!("SELECT name, polled_at FROM feed WHERE polled_at < $1 ORDER BY name", time);
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.name, row.polled_at)).collect())
}

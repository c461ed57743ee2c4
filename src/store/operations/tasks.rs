//! The queue of tasks that all workers share.

use std::time::Duration;

use serde_json::Value;

use crate::{
    model::ProviderName,
    store::{Db, LockClass, Result, Store},
};

/// How long a claim lasts unless it is renewed. It matters only for a process that hangs or is
/// cut off: a dead one's claims are free at once.
pub const LEASE: Duration = Duration::from_secs(120);

pub struct NewTask {
    /// The same work is queued once. No two providers may use the same key.
    pub key: String,
    pub provider: ProviderName,
    pub source: String,
    /// Only its provider can read it.
    pub payload: Value,
    /// Follows "the" in a message.
    pub description: String,
    /// Higher first.
    pub priority: i64,
}

pub struct Claimed {
    pub id: i64,
    pub provider: ProviderName,
    pub source: String,
    pub payload: Value,
    pub description: String,
    pub revision: i32,
    /// Including this one.
    pub attempts: i32,
    /// Another worker had it, and is gone.
    pub is_taken_over: bool,
    owner: i32,
}

/// A worker process's name on its claims: an advisory lock that ends with the process.
pub struct Owner {
    id: i32,
    session: sqlx::PgConnection,
    sources: Vec<String>,
    providers: Vec<ProviderName>,
}

impl Owner {
    /// It takes only the tasks that are of one of these sources and one of these providers.
    pub async fn register(
        store: &Store,
        sources: Vec<String>,
        providers: Vec<ProviderName>,
    ) -> Result<Self> {
        let mut session = store.session().await?;
        let id = sqlx::query_scalar!(
            r#"SELECT id AS "id!" FROM (SELECT $2::integer AS id) chosen, pg_advisory_lock($1, id)"#,
            LockClass::Worker as i32,
            fastrand::i32(1..),
        );
        let id = id.fetch_one(&mut session).await?;
        Ok(Self { id, session, sources, providers })
    }

    /// A claim that is not among these runs out. Fails once the session, and with it the lock, is lost.
    pub async fn renew_leases(&mut self, running: &[i64]) -> Result<()> {
        let lease = LEASE.as_secs_f64();
        sqlx::query!(
            "UPDATE task SET leased_until = now() + make_interval(secs => $2)
             WHERE owner = $1 AND id = ANY ($3)",
            self.id,
            lease,
            running
        )
        .execute(&mut self.session)
        .await
        .map(drop)
    }

    pub async fn claim(&mut self) -> Result<Option<Claimed>> {
        sqlx::query_as!(
            Claimed,
            // As a plain subquery it can be run once for each row, and so claim several.
            r#"WITH next AS MATERIALIZED (
                   SELECT id AS chosen, owner AS former FROM task
                   WHERE given_up_at IS NULL AND due_at <= now()
                     AND source = ANY ($4) AND provider = ANY ($5)
                     AND (owner IS NULL OR leased_until < now() OR owner NOT IN (
                         SELECT objid::integer FROM pg_locks
                         WHERE locktype = 'advisory' AND classid = $3::integer::oid AND objsubid = 2))
                     AND provider NOT IN (SELECT provider FROM quota WHERE paused_until > now())
                   ORDER BY priority DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED)
               UPDATE task SET owner = $1, leased_until = now() + make_interval(secs => $2),
                   attempts = attempts + 1
               FROM next WHERE id = chosen
               RETURNING id, provider AS "provider: ProviderName", source, payload, description,
                   revision, attempts, former IS NOT NULL AS "is_taken_over!", owner AS "owner!""#,
            self.id,
            LEASE.as_secs_f64(),
            LockClass::Worker as i32,
            &self.sources,
            &self.providers as &[ProviderName],
        )
        .fetch_optional(&mut self.session)
        .await
    }

    /// How many tasks are left to do, here or in another process.
    pub async fn pending(&mut self) -> Result<i64> {
        sqlx::query_scalar!(
            r#"SELECT count(*) AS "left!" FROM task
               WHERE given_up_at IS NULL AND source = ANY ($1) AND provider = ANY ($2)"#,
            &self.sources,
            &self.providers as &[ProviderName],
        )
        .fetch_one(&mut self.session)
        .await
    }
}

/// Asking again for a task that was given up starts it afresh.
pub async fn enqueue(db: &mut Db, task: &NewTask) -> Result<()> {
    sqlx::query!(
        "INSERT INTO task AS known (key, payload, description, priority, source, provider)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (key) DO UPDATE SET payload = excluded.payload, given_up_at = NULL,
             revision = known.revision + (known.payload <> excluded.payload)::integer,
             attempts = CASE WHEN known.given_up_at IS NULL THEN known.attempts ELSE 0 END",
        task.key,
        task.payload,
        task.description,
        task.priority,
        task.source,
        task.provider as ProviderName,
    )
    .execute(db)
    .await
    .map(drop)
}

/// A task that was changed while it ran is to be run again.
pub async fn finish(db: &mut Db, task: &Claimed) -> Result<()> {
    // As one statement, both parts would miss a change that is committed while it waits.
    sqlx::query!("DELETE FROM task WHERE id = $1 AND revision = $2", task.id, task.revision)
        .execute(&mut *db)
        .await?;
    sqlx::query!(
        "UPDATE task SET owner = NULL, attempts = 0 WHERE id = $1 AND owner = $2",
        task.id,
        task.owner
    )
    .execute(db)
    .await
    .map(drop)
}

pub enum Setback<'a> {
    /// No fault of the task's, so the attempt does not count.
    Postponed,
    RetryIn(Duration, &'a str),
    GivenUp(&'a str),
}

pub async fn put_back(db: &mut Db, task: &Claimed, setback: Setback<'_>) -> Result<()> {
    let gives_up = matches!(setback, Setback::GivenUp(_));
    let (delay, error) = match setback {
        Setback::Postponed => (Duration::ZERO, None),
        Setback::RetryIn(delay, error) => (delay, Some(error)),
        Setback::GivenUp(error) => (Duration::ZERO, Some(error)),
    };
    sqlx::query!(
        "UPDATE task SET owner = NULL, due_at = now() + make_interval(secs => $3),
             last_error = coalesce($4, last_error), attempts = attempts - ($4 IS NULL)::integer,
             given_up_at = CASE WHEN $5 THEN now() END
         WHERE id = $1 AND owner = $2",
        task.id,
        task.owner,
        delay.as_secs_f64(),
        error,
        gives_up,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Gives another round to the tasks that were given up at least `rest` ago.
pub async fn revive(db: &mut Db, rest: Duration) -> Result<()> {
    sqlx::query!(
        "UPDATE task SET given_up_at = NULL, attempts = 0
         WHERE given_up_at <= now() - make_interval(secs => $1)",
        rest.as_secs_f64()
    )
    .execute(db)
    .await
    .map(drop)
}

/// Asks for a poll of the source soon.
pub async fn prompt(db: &mut Db, source: &str) -> Result<()> {
    sqlx::query!("INSERT INTO prompt VALUES ($1) ON CONFLICT DO NOTHING", source)
        .execute(db)
        .await
        .map(drop)
}

/// A poll that has begun may have missed the news, so its source waits for it to end. However
/// busy a repository is, prompts poll it at most once in five seconds.
pub async fn take_prompts(db: &mut Db, sources: &[String]) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        "DELETE FROM prompt
         WHERE source = ANY ($1)
           AND NOT EXISTS (
               SELECT FROM task WHERE key = prompt.source || ' poll' AND given_up_at IS NULL)
           AND NOT EXISTS (
               SELECT FROM repository
               WHERE lower(name) = source AND polled_at > now() - interval '5 seconds')
         RETURNING source",
        sources
    )
    .fetch_all(db)
    .await
}

/// Those that no worker has polled for so long.
pub async fn unpolled(db: &mut Db, sources: &[String], rest: Duration) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT source AS "source!" FROM unnest($1::text[]) source
           WHERE NOT EXISTS (
               SELECT FROM repository
               WHERE lower(name) = source AND polled_at > now() - make_interval(secs => $2))"#,
        sources,
        rest.as_secs_f64()
    )
    .fetch_all(db)
    .await
}

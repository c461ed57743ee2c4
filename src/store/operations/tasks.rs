//! The queue of tasks that all workers share.

use std::time::Duration;

use serde_json::Value;

use crate::{
    model::{ProviderName, TaskClass},
    store::{Db, LockClass, Result, Store},
};

/// How long a claim lasts unless it is renewed. It matters only for a process that hangs or is
/// cut off: a dead one's claims are free at once.
pub const LEASE: Duration = Duration::from_secs(120);

/// A task that has died with its process this often is set aside.
pub const MAX_DEATHS: i32 = 5;

pub struct NewTask {
    /// The same work is queued once. No two providers may use the same key.
    pub key: String,
    pub provider: ProviderName,
    pub source: String,
    /// Only its provider can read it.
    pub payload: Value,
    /// Follows "the" in a message.
    pub description: String,
    pub class: TaskClass,
    /// Within its class, higher first.
    pub priority: i64,
    /// The same for all tasks of one pipeline or pull request.
    pub part_of: String,
}

/// The tasks of one class and one source.
pub struct Group {
    source: String,
    class: TaskClass,
}

pub struct Claimed {
    pub id: i64,
    pub provider: ProviderName,
    pub source: String,
    pub payload: Value,
    pub description: String,
    pub class: TaskClass,
    pub revision: i32,
    /// Including this one.
    pub attempts: i32,
    /// Another worker had it, and is gone.
    pub is_taken_over: bool,
    /// How often that has happened, this time included.
    pub deaths: i32,
    owner: i32,
}

/// A worker process's name on its claims: an advisory lock that ends with the process.
pub struct Owner {
    pub id: i32,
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

    /// Those that have a task to do.
    pub async fn groups(&mut self) -> Result<Vec<Group>> {
        sqlx::query_as!(
            Group,
            r#"SELECT DISTINCT source, class AS "class: TaskClass" FROM task
               WHERE given_up_at IS NULL AND source = ANY ($1) AND provider = ANY ($2)"#,
            &self.sources,
            &self.providers as &[ProviderName],
        )
        .fetch_all(&mut self.session)
        .await
    }

    /// The most urgent task, of the group or of all. It is no git task of the sources `without_git`.
    pub async fn claim(
        &mut self,
        group: Option<&Group>,
        without_git: &[String],
    ) -> Result<Option<Claimed>> {
        sqlx::query_as!(
            Claimed,
            // As a plain subquery it can be run once for each row, and so claim several.
            r#"WITH next AS MATERIALIZED (
                   SELECT id AS chosen, owner AS former FROM task
                   WHERE given_up_at IS NULL AND due_at <= now()
                     AND source = ANY ($4) AND provider = ANY ($5)
                     AND ($6::text IS NULL OR (source, class) = ($6, $7))
                     AND NOT (class = $8 AND source = ANY ($9))
                     AND (owner IS NULL OR leased_until < now() OR owner NOT IN (
                         SELECT objid::integer FROM pg_locks
                         WHERE locktype = 'advisory' AND classid = $3::integer::oid AND objsubid = 2))
                     AND provider NOT IN (SELECT provider FROM quota WHERE paused_until > now())
                     AND (class <> $10
                          OR provider NOT IN (SELECT provider FROM quota WHERE backfill_paused_until > now()))
                   ORDER BY class, priority DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED)
               UPDATE task SET owner = $1, leased_until = now() + make_interval(secs => $2),
                   attempts = attempts + 1, deaths = deaths + (former IS NOT NULL)::integer
               FROM next WHERE id = chosen
               RETURNING id, provider AS "provider: ProviderName", source, payload, description,
                   class AS "class: TaskClass", revision, attempts, deaths,
                   former IS NOT NULL AS "is_taken_over!", owner AS "owner!""#,
            self.id,
            LEASE.as_secs_f64(),
            LockClass::Worker as i32,
            &self.sources,
            &self.providers as &[ProviderName],
            group.map(|group| group.source.as_str()),
            group.map(|group| group.class as i16),
            TaskClass::Git as i16,
            without_git,
            TaskClass::Backfill as i16,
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

/// Frees the tasks of a worker that has let go of them, so that they do not count as having died.
pub async fn release(db: &mut Db, owner: i32) -> Result<()> {
    sqlx::query!("UPDATE task SET owner = NULL, attempts = attempts - 1 WHERE owner = $1", owner)
        .execute(db)
        .await
        .map(drop)
}

/// A task that was given up goes on resting, unless its payload has changed. Polls do not rest, since
/// their timer paces them.
pub async fn enqueue(db: &mut Db, task: &NewTask) -> Result<()> {
    sqlx::query!(
        "INSERT INTO task AS known (key, payload, description, priority, source, provider, class, part_of)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (key) DO UPDATE SET payload = $2, priority = $4, class = $7, part_of = $8,
             given_up_at = NULL, revision = known.revision + (known.payload <> $2)::integer,
             attempts = CASE WHEN known.given_up_at IS NULL THEN known.attempts ELSE 0 END,
             deaths = CASE WHEN known.payload = $2 THEN known.deaths ELSE 0 END
         WHERE known.payload <> $2 OR ($9 AND known.deaths < $10)",
        task.key,
        task.payload,
        task.description,
        task.priority,
        task.source,
        task.provider as ProviderName,
        task.class as i16,
        task.part_of,
        task.class == TaskClass::Poll,
        MAX_DEATHS,
    )
    .execute(db)
    .await
    .map(drop)
}

/// A task that was changed while it ran is to be run again.
pub async fn finish(db: &mut Db, task: &Claimed) -> Result<()> {
    // As one statement, both parts would miss a change that is committed while it waits.
    let deletion =
        sqlx::query!("DELETE FROM task WHERE id = $1 AND revision = $2", task.id, task.revision);
    if deletion.execute(&mut *db).await?.rows_affected() > 0 {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE task SET owner = NULL, attempts = 0, deaths = 0 WHERE id = $1 AND owner = $2",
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

/// Gives another round to the tasks that were given up at least `rest` ago, and are not set aside.
pub async fn revive(db: &mut Db, rest: Duration) -> Result<()> {
    sqlx::query!(
        "UPDATE task SET given_up_at = NULL, attempts = 0
         WHERE given_up_at <= now() - make_interval(secs => $1) AND deaths < $2",
        rest.as_secs_f64(),
        MAX_DEATHS,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Gives another round to one task, however short its rest has been.
pub async fn wake(db: &mut Db, key: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE task SET given_up_at = NULL, attempts = 0
         WHERE key = $1 AND given_up_at IS NOT NULL AND deaths < $2",
        key,
        MAX_DEATHS,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Lets the tasks that are set aside be revived like any other. One more death sets them aside again.
pub async fn pardon(db: &mut Db) -> Result<()> {
    sqlx::query!("UPDATE task SET deaths = $1 - 1 WHERE deaths >= $1", MAX_DEATHS)
        .execute(db)
        .await
        .map(drop)
}

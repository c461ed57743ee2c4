//! How far each provider's backfill has come.

use crate::{
    model::{ProviderName, Quota, TaskClass, Time},
    store::{Db, Result},
    triage::backfill::Progress,
};

/// Workers note the progress more often than this, so a longer gap was a time without any.
const LONGEST_GAP_SECONDS: f64 = 60.0;

pub struct Backfill {
    pub progress: Progress,
    pub quota: Option<Quota>,
    pub paused_until: Option<Time>,
}

/// Counts what is left in the queue. `requests` have been spent since this worker's last call.
/// Between two backfills it writes nothing, since any write empties the pages' caches.
pub async fn note(db: &mut Db, provider: ProviderName, requests: i64) -> Result<()> {
    sqlx::query!(
        "WITH queue AS (
             SELECT count(DISTINCT (source, part_of)) AS waiting FROM task
             WHERE provider = $1 AND class = $2 AND given_up_at IS NULL
         ), former AS (
             SELECT * FROM backfill WHERE provider = $1 AND waiting > 0
         )
         INSERT INTO backfill (provider, waiting, done, seconds, requests)
         SELECT $1, queue.waiting, coalesce(done + greatest(0, former.waiting - queue.waiting), 0),
             coalesce(seconds + least(extract(epoch FROM now() - noted_at)::float8, $4), 0),
             coalesce(requests + $3, 0)
         FROM queue LEFT JOIN former ON true
         WHERE queue.waiting > 0 OR former.waiting > 0 OR NOT EXISTS (SELECT FROM backfill WHERE provider = $1)
         ON CONFLICT (provider) DO UPDATE SET waiting = excluded.waiting, done = excluded.done,
             seconds = excluded.seconds, requests = excluded.requests, noted_at = now()",
        provider as ProviderName,
        TaskClass::Backfill as i16,
        requests,
        LONGEST_GAP_SECONDS,
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn get(db: &mut Db, provider: ProviderName) -> Result<Option<Backfill>> {
    let row = sqlx::query!(
        "SELECT done, waiting, seconds, requests, allowed, remaining, resets_at,
                nullif(greatest(paused_until, backfill_paused_until, now()), now()) AS paused_until
         FROM backfill LEFT JOIN quota USING (provider) WHERE provider = $1 AND waiting > 0",
        provider as ProviderName,
    );
    let Some(row) = row.fetch_optional(db).await? else { return Ok(None) };
    let quota = || {
        Some(Quota { allowed: row.allowed?, remaining: row.remaining?, resets_at: row.resets_at? })
    };
    let progress = Progress {
        done: row.done,
        waiting: row.waiting,
        seconds: row.seconds,
        requests: row.requests,
    };
    Ok(Some(Backfill { progress, quota: quota(), paused_until: row.paused_until }))
}

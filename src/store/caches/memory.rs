//! What one process keeps in memory.

use std::{any::Any, sync::Arc};

use chrono::Utc;
use quick_cache::{Weighter, sync::Cache};
use tokio::sync::OnceCell;

use super::question::{Digest, Question, digest};
use crate::store::{Db, Result};

const ROW_BYTES: u64 = 192 << 20;
/// What a row costs beside its content: its key, its allocations and its place in the cache.
const BYTES_PER_ROW: usize = 200;
/// Anyone can make up a filter, so there must be a bound. Cheap questions about one ticket, cause
/// or test are not kept, since they would push the costly answers out.
const MAX_ANSWERS: usize = 64;

type Untyped = Arc<dyn Any + Send + Sync>;

/// Rows that never change. There are many, of all sizes, so their bytes are bounded.
pub(in crate::store) struct Rows(Cache<Digest, Row, ByBytes>);

#[derive(Clone)]
struct Row {
    value: Untyped,
    bytes: usize,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Digest, Row> for ByBytes {
    fn weight(&self, _: &Digest, row: &Row) -> u64 {
        (row.bytes + BYTES_PER_ROW) as u64
    }
}

impl Default for Rows {
    fn default() -> Self {
        // Few items make for few shards, so that one large item still fits in its own.
        Self(Cache::with_weighter(256, ROW_BYTES, ByBytes))
    }
}

impl Rows {
    pub fn get<Q: Question>(&self, question: &Q) -> Option<Arc<Q::Answer>> {
        self.0.get(&digest(question))?.value.downcast().ok()
    }

    pub fn insert<Q: Question>(&self, question: &Q, value: Arc<Q::Answer>, bytes: usize) {
        self.0.insert(digest(question), Row { value, bytes });
    }
}

/// The place of an answer. The first reader fills it, and the others wait for that.
pub type Slot<Q> = Arc<OnceCell<<Q as Question>::Answer>>;

pub(super) struct Answers(Cache<Digest, Answer>);

#[derive(Clone)]
struct Answer {
    slot: Untyped,
    /// `None` for an answer that no write can change.
    true_at: Option<Moment>,
}

#[derive(Clone, PartialEq, Eq)]
struct Moment {
    /// It changes whenever a transaction that has written anything ends.
    snapshot: String,
    /// Lanes go dark and skips fall due without a write.
    minute: i64,
}

impl Default for Answers {
    fn default() -> Self {
        Self(Cache::new(MAX_ANSWERS))
    }
}

impl Answers {
    fn slot<Q: Question>(&self, question: &Q, true_at: Option<Moment>) -> Slot<Q> {
        let key = digest(question);
        let known = self.0.get(&key).filter(|answer| answer.true_at == true_at);
        if let Some(slot) = known.and_then(|answer| answer.slot.downcast().ok()) {
            return slot;
        }
        let slot = Slot::<Q>::default();
        self.0.insert(key, Answer { slot: slot.clone(), true_at });
        slot
    }
}

/// For one of many small answers that follow from their questions alone.
pub fn small<Q: Question>(db: &Db, question: &Q) -> Option<Arc<Q::Answer>> {
    db.caches().rows.get(question)
}

pub fn keep_small<Q: Question>(db: &Db, question: &Q, answer: Q::Answer) -> Arc<Q::Answer> {
    let answer = Arc::new(answer);
    db.caches().rows.insert(question, Arc::clone(&answer), BYTES_PER_ROW);
    answer
}

/// For an answer that follows from its question alone.
pub fn for_good<Q: Question>(db: &Db, question: &Q) -> Slot<Q> {
    db.caches().answers_for_good.slot(question, None)
}

/// For an answer that any write may change. Readers share it until then, or until the next minute.
pub async fn until_write<Q: Question>(db: &mut Db, question: &Q) -> Result<Slot<Q>> {
    let snapshot = sqlx::query_scalar!(
        "SELECT CASE WHEN pg_current_xact_id_if_assigned() IS NULL
            THEN pg_current_snapshot()::text END"
    );
    let Some(snapshot) = snapshot.fetch_one(&mut *db).await? else {
        // A transaction that has written sees what no other does.
        return Ok(Slot::<Q>::default());
    };
    let now = Moment { snapshot, minute: Utc::now().timestamp() / 60 };
    Ok(db.caches().answers_until_write.slot(question, Some(now)))
}

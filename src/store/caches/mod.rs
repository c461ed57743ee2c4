//! What is kept so as not to be worked out again. Each store has caches of its own.
//!
//! Whatever is kept is found by a [`Question`], a type whose fields are all that the answer rests
//! on. It is kept either in [`memory`], or in the table [`memo`], where other processes find it too.

pub mod memo;
pub mod memory;
mod question;
mod test_names;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sqlx::PgConnection;

use self::memory::{Answers, Rows};
pub use self::question::Question;
pub(super) use self::test_names::TestNames;

#[derive(Default)]
pub(super) struct Caches {
    /// Result sets, and which of them each run is made of.
    pub rows: Rows,
    answers_until_write: Answers,
    /// Apart from the others, which come and go with every write and would push these out.
    answers_for_good: Answers,
    pub test_names: TestNames,
}

/// Caches go by ids, and a restore uses the same ids for other rows. So they begin afresh whenever the
/// database is another one.
#[derive(Default)]
pub(super) struct CurrentCaches(Mutex<OfDatabase>);

#[derive(Default)]
struct OfDatabase {
    identity: String,
    caches: Arc<Caches>,
}

impl CurrentCaches {
    pub fn get(&self) -> Arc<Caches> {
        Arc::clone(&self.lock().caches)
    }

    /// Our restore empties `memo` and `pg_restore` makes it anew, and both give it another file. A
    /// copy of the cluster's files takes a restart.
    pub async fn follow(&self, db: &mut PgConnection) -> sqlx::Result<()> {
        let identity = sqlx::query_scalar!(
            r#"SELECT concat(pg_postmaster_start_time(), pg_relation_filepath(to_regclass('memo'))) AS "it!""#
        );
        let identity = identity.fetch_one(db).await?;
        let mut current = self.lock();
        if current.identity != identity {
            *current = OfDatabase { identity, caches: Arc::default() };
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, OfDatabase> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

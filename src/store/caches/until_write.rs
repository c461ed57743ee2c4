//! Answers that readers share for as long as nothing has been written to the database.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use chrono::Utc;
use foldhash::HashMap;
use tokio::sync::OnceCell;

use crate::store::{Db, Result};

/// Anyone can make up a filter, so there must be a bound. Cheap questions about one ticket, cause
/// or test are not shared, since they would push the costly answers out.
const MAX_ANSWERS: usize = 32;

pub struct UntilWrite<V>(LazyLock<Mutex<Answers<V>>>);

struct Answers<V> {
    /// The state of the database, and the minute: lanes go dark and skips fall due without a write.
    moment: (String, i64),
    by_question: HashMap<String, Arc<OnceCell<V>>>,
}

impl<V> UntilWrite<V> {
    pub const fn empty() -> Self {
        Self(LazyLock::new(|| {
            Mutex::new(Answers { moment: Default::default(), by_question: HashMap::default() })
        }))
    }

    /// The first reader fills it, and the others wait for that. A transaction that has written sees
    /// what no other does, so it gets a cell of its own.
    pub async fn cell(&self, db: &mut Db, question: String) -> Result<Arc<OnceCell<V>>> {
        // The snapshot changes whenever a transaction that has written anything ends.
        let state = sqlx::query_scalar!(
            "SELECT CASE WHEN pg_current_xact_id_if_assigned() IS NULL THEN pg_current_snapshot()::text END"
        );
        let Some(state) = state.fetch_one(db).await? else { return Ok(Arc::default()) };
        let moment = (state, Utc::now().timestamp() / 60);
        let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if answers.moment != moment || answers.by_question.len() >= MAX_ANSWERS {
            *answers = Answers { moment, by_question: HashMap::default() };
        }
        Ok(Arc::clone(answers.by_question.entry(question).or_default()))
    }
}

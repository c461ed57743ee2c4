//! The names that people have typed as assignees and owners.

use crate::store::{Db, Result};

/// Each once, in no order.
pub async fn with_work(db: &mut Db) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT name AS "name!" FROM (
            SELECT assignee FROM cause_triage WHERE cause_id IN (SELECT cause_id FROM failure_count)
            UNION SELECT owner FROM known_skip WHERE state IN ('active', 'pending')
            UNION SELECT owner FROM decision WHERE done_in IS NULL
        ) typed (name) WHERE name IS NOT NULL"#
    )
    .fetch_all(db)
    .await
}

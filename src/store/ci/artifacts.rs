//! Which artifacts have been dealt with, and what was wrong with them.

use crate::store::{Db, Result};

pub async fn handled_ids(db: &mut Db, workflow_run: i64) -> Result<Vec<i64>> {
    sqlx::query_scalar!("SELECT id FROM artifact WHERE workflow_run_id = $1", workflow_run)
        .fetch_all(db)
        .await
}

pub async fn record(
    db: &mut Db,
    id: i64,
    workflow_run: i64,
    name: &str,
    problem: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO artifact (id, workflow_run_id, name, problem) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        id,
        workflow_run,
        name,
        problem,
    )
    .execute(db)
    .await
    .map(drop)
}

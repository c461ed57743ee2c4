//! When the checks on each commit are next asked for.

use super::pipelines;
use crate::{
    model::{PipelineId, RepositoryId, StoredPipeline, Time},
    store::{Db, Result},
};

pub async fn due(db: &mut Db, repository: RepositoryId) -> Result<Vec<StoredPipeline>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PipelineId" FROM pipeline
           WHERE repository_id = $1 AND recheck_at <= now() AND read_attempt > 0"#,
        repository.0
    );
    let ids = ids.fetch_all(&mut *db).await?;
    pipelines::load(db, &ids).await
}

/// `None` ends the asking. A pipeline that has changed since `read` was loaded is due at once.
pub async fn plan(db: &mut Db, read: &StoredPipeline, at: Option<Time>) -> Result<()> {
    sqlx::query!(
        "UPDATE pipeline SET recheck_at = CASE WHEN updated_at > $2 THEN now() ELSE $3 END WHERE id = $1",
        read.id.0,
        read.updated_at,
        at,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Makes all checks due that have not ended.
pub async fn hasten(db: &mut Db) -> Result<()> {
    sqlx::query!("UPDATE pipeline SET recheck_at = now() WHERE recheck_at > now()")
        .execute(db)
        .await
        .map(drop)
}

/// Makes the checks on a commit due, even if they had ended.
pub async fn reopen(db: &mut Db, repository: &str, sha: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE pipeline SET recheck_at = now() FROM repository r
         WHERE r.id = repository_id AND lower(r.name) = lower($1) AND is_checks AND head_sha = $2",
        repository,
        sha,
    )
    .execute(db)
    .await
    .map(drop)
}

//! What logs tell of a pipeline: which other one dispatched it, and which commit it tested.

use crate::{
    model::{PipelineId, RepositoryId},
    store::{Db, Result},
};

/// The first log that names a parent counts. Returns whether the pipeline has yet to be joined to it.
pub async fn save_parent(db: &mut Db, pipeline: PipelineId, provider_id: &str) -> Result<bool> {
    sqlx::query!(
        "UPDATE pipeline SET parent_provider_id = coalesce(parent_provider_id, $2)
        WHERE id = $1 AND part_of IS NULL AND provider_id <> $2",
        pipeline.0,
        provider_id
    )
    .execute(db)
    .await
    .map(|done| done.rows_affected() > 0)
}

pub async fn save_commit(
    db: &mut Db,
    pipeline: PipelineId,
    repository: RepositoryId,
    commit: &str,
) -> Result<()> {
    sqlx::query!(
        "UPDATE pipeline SET tested_repository_id = $2, tested_commit = $3
        WHERE id = $1 AND tested_commit IS NULL",
        pipeline.0,
        repository.0,
        commit
    )
    .execute(db)
    .await
    .map(drop)
}

/// Makes each dispatched pipeline of the repository a part of its parent, once both are stored. A
/// parent is older than its parts, so no chain of them can close.
pub async fn join_parts(db: &mut Db, repository: RepositoryId) -> Result<()> {
    sqlx::query!(
        "WITH joined AS (
            UPDATE pipeline part SET part_of = coalesce(parent.part_of, parent.id) FROM pipeline parent
            WHERE part.repository_id = $1 AND part.part_of IS NULL AND part.parent_provider_id IS NOT NULL
                AND (parent.provider, parent.provider_id, parent.repository_id)
                    = (part.provider, part.parent_provider_id, part.repository_id)
                AND parent.created_at < part.created_at
            RETURNING part.id, part.part_of
        )
        UPDATE pipeline SET part_of = joined.part_of FROM joined WHERE pipeline.part_of = joined.id",
        repository.0
    )
    .execute(db)
    .await
    .map(drop)
}

/// By its own logs, or else by those of any other part of its whole.
pub async fn tested_commit(
    db: &mut Db,
    pipeline: PipelineId,
    repository: RepositoryId,
) -> Result<Option<String>> {
    let commit = sqlx::query_scalar!(
        "SELECT other.tested_commit FROM pipeline own
        JOIN pipeline other ON coalesce(own.part_of, own.id) IN (other.id, other.part_of)
        WHERE own.id = $1 AND other.tested_repository_id = $2
        ORDER BY other.id <> own.id, other.created_at, other.provider_id LIMIT 1",
        pipeline.0,
        repository.0
    );
    Ok(commit.fetch_optional(db).await?.flatten())
}

/// Gives the commit to the runs of the whole pipeline that were stored before a log had named it.
/// A run that is being written is passed over, since its writer comes here too.
pub async fn fill_in_commits(db: &mut Db, pipeline: PipelineId) -> Result<()> {
    sqlx::query!(
        "WITH part AS (
            SELECT other.id, other.provider_id, other.created_at, other.tested_repository_id, other.tested_commit
            FROM pipeline own JOIN pipeline other ON coalesce(own.part_of, own.id) IN (other.id, other.part_of)
            WHERE own.id = $1
        ), bare AS (
            SELECT run.id, (
                SELECT tested_commit FROM part WHERE tested_repository_id = lane.repository_id
                ORDER BY part.id <> run.pipeline_id, created_at, provider_id LIMIT 1
            ) AS commit_sha
            FROM run JOIN lane ON lane.id = run.lane_id
            WHERE run.pipeline_id IN (SELECT id FROM part) AND run.commit_sha IS NULL
                AND lane.repository_id IN (SELECT tested_repository_id FROM part)
            FOR NO KEY UPDATE OF run SKIP LOCKED
        )
        UPDATE run SET commit_sha = bare.commit_sha FROM bare WHERE run.id = bare.id",
        pipeline.0
    )
    .execute(db)
    .await
    .map(drop)
}

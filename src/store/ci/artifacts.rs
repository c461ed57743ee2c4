//! Which artifacts have been dealt with, and what was wrong with them.

use crate::{
    model::{ArtifactId, PipelineId, ProviderName, StoredPipeline},
    store::{Db, Result},
};

/// An artifact that has been dealt with, and is not to be downloaded again.
pub struct Handled<'a> {
    pub provider_id: String,
    pub name: &'a str,
    /// Why results that it may hold are missing.
    pub problem: Option<String>,
}

/// The provider's ids of those of a pipeline's artifacts that have been dealt with.
pub async fn handled(db: &mut Db, pipeline: PipelineId) -> Result<Vec<String>> {
    sqlx::query_scalar!("SELECT provider_id FROM artifact WHERE pipeline_id = $1", pipeline.0)
        .fetch_all(db)
        .await
}

/// `None` if it was on record already; that record stands.
pub async fn record(
    db: &mut Db,
    pipeline: &StoredPipeline,
    artifact: &Handled<'_>,
) -> Result<Option<ArtifactId>> {
    sqlx::query_scalar!(
        r#"INSERT INTO artifact (pipeline_id, provider, provider_id, name, problem)
           VALUES ($1, $2, $3, $4, $5)
           ON CONFLICT DO NOTHING RETURNING id AS "id: ArtifactId""#,
        pipeline.id.0,
        pipeline.provider as ProviderName,
        artifact.provider_id,
        artifact.name,
        artifact.problem,
    )
    .fetch_optional(db)
    .await
}

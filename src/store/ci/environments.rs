//! What jobs and reports ran with.

use foldhash::HashMap;
use sqlx::types::Json;

use crate::{
    model::{Environment, JobId},
    store::{Db, Result, hash64},
};

fn id_of(environment: &Environment) -> i64 {
    hash64(&Vec::from_iter(environment.facts().flat_map(|(name, value)| [name, value])))
}

/// Returns the id of each. An empty one has none.
pub(in crate::store) async fn save(db: &mut Db, all: &[&Environment]) -> Result<Vec<Option<i64>>> {
    let ids = Vec::from_iter(all.iter().map(|one| (!one.is_empty()).then(|| id_of(one))));
    if ids.iter().any(Option::is_some) {
        // Projects share this table. Inserting in one order keeps two of them from deadlocking.
        sqlx::query!(
            "INSERT INTO environment SELECT * FROM unnest($1::bigint[], $2::jsonb[]) new (id, facts)
            WHERE id IS NOT NULL ORDER BY id ON CONFLICT DO NOTHING",
            &ids as &[Option<i64>],
            &Vec::from_iter(all.iter().map(Json)) as _,
        )
        .execute(db)
        .await?;
    }
    Ok(ids)
}

pub async fn get(
    db: &mut Db,
    ids: impl IntoIterator<Item = i64>,
) -> Result<HashMap<i64, Environment>> {
    let ids = Vec::from_iter(foldhash::HashSet::from_iter(ids));
    if ids.is_empty() {
        return Ok(HashMap::default());
    }
    let rows = sqlx::query!(
        r#"SELECT id, facts AS "facts: Json<Environment>" FROM environment WHERE id = ANY ($1)"#,
        &ids
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.facts.0)).collect())
}

/// An empty one leaves what is known. Call it outside the transaction that stores the job's results:
/// that waits for its project's lock, whose holder may be waiting to store the same environment.
pub async fn save_of_job(
    db: &mut Db,
    job: JobId,
    environment: &Environment,
    has_read_log: bool,
) -> Result<()> {
    sqlx::query!(
        "WITH made AS (
            INSERT INTO environment SELECT $2, $3 WHERE $2::bigint IS NOT NULL ON CONFLICT DO NOTHING
        )
        UPDATE job SET environment_id = coalesce($2, environment_id), has_read_log = has_read_log OR $4,
            gpus = coalesce(nullif($5::text[], '{}'), gpus)
        WHERE id = $1",
        job.0,
        (!environment.is_empty()).then(|| id_of(environment)),
        Json(environment) as _,
        has_read_log,
        &environment.chips(),
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn of_job(db: &mut Db, job: JobId) -> Result<Environment> {
    let facts = sqlx::query_scalar!(
        r#"SELECT facts AS "facts: Json<Environment>" FROM job JOIN environment e ON e.id = environment_id
        WHERE job.id = $1"#,
        job.0
    );
    Ok(facts.fetch_optional(db).await?.map(|facts| facts.0).unwrap_or_default())
}

/// A job of a branch that passed, whose log nobody has needed so far.
pub struct UnreadPass {
    pub provider_id: String,
    pub pipeline_provider_id: String,
    pub name: String,
}

/// Where the job is one of a pass and the failure after it, that pass.
pub async fn unread_pass_beside(db: &mut Db, job: JobId) -> Result<Option<UnreadPass>> {
    sqlx::query_as!(
        UnreadPass,
        r#"WITH own AS (
            SELECT * FROM job WHERE id = $1 AND pull_number IS NULL AND reported_as = 'job'
        ), same AS NOT MATERIALIZED (
            SELECT other.id, other.result, other.started_at
            FROM own JOIN job other USING (component, name, project, branch, os, target, variant)
            WHERE other.pull_number IS NULL AND other.result IN ('passed', 'failed')
        )
        SELECT pass.provider_id, pipeline.provider_id AS pipeline_provider_id, pass.name
        FROM own
        JOIN job pass ON pass.id = CASE
            WHEN own.result = 'failed' THEN (
                SELECT id FROM same WHERE started_at < own.started_at ORDER BY started_at DESC LIMIT 1)
            WHEN (SELECT result FROM same WHERE started_at > own.started_at ORDER BY started_at LIMIT 1) = 'failed'
                THEN own.id
        END
        JOIN pipeline ON pipeline.id = pass.pipeline_id
        WHERE pass.result = 'passed' AND NOT pass.has_read_log AND pass.state <> 'wanted'
            AND pass.provider = own.provider
            AND pipeline.repository_id = (SELECT repository_id FROM pipeline WHERE id = own.pipeline_id)"#,
        job.0
    )
    .fetch_optional(db)
    .await
}

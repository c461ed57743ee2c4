//! What a lane learns from the jobs that feed it.

use crate::{
    model::{IssueId, JobId, LaneId, Os, PipelineId, RepositoryId, Target},
    store::{
        Db, Result,
        failures::{pools, sightings},
        results::lanes,
    },
};

pub struct LaneFacts<'a> {
    pub project: &'a str,
    pub component: &'a str,
    pub os: Os,
    /// The target that CI asked for.
    pub asked: &'a Target,
}

/// For each lane that holds something of the job. Must be called in a transaction.
pub async fn learn_from(db: &mut Db, job: JobId, facts: &LaneFacts<'_>) -> Result<()> {
    lanes::lock_project(db, facts.project).await?;
    let changed = sqlx::query_scalar!(
        r#"UPDATE lane SET os = $3, pool_target = coalesce(nullif($4, target), pool_target),
            components = ARRAY(SELECT DISTINCT unnest(components || $2::text) ORDER BY 1)
        WHERE id IN (
            SELECT lane_id FROM run WHERE id IN (
                SELECT run_id FROM report WHERE job_id = $1 UNION SELECT lost_run_id FROM job WHERE id = $1
            )
        ) AND NOT (
            $2 = ANY (components) AND os = $3 AND (nullif($4, target) IS NULL OR pool_target IS NOT NULL)
        )
        RETURNING id AS "id: LaneId""#,
        job.0,
        facts.component,
        facts.os as Os,
        facts.asked.is_family().then_some(facts.asked.as_str()),
    )
    .fetch_all(&mut *db)
    .await?;
    if changed.is_empty() {
        return Ok(());
    }
    for lane in changed {
        pools::close_recovered(db, lane).await?;
    }
    let conditional = sqlx::query_scalar!(
        r#"SELECT id AS "id: IssueId" FROM known_issue
        WHERE project = $1 AND is_active AND coalesce(components, os) IS NOT NULL"#,
        facts.project
    );
    for issue in conditional.fetch_all(&mut *db).await? {
        sightings::reapply(db, issue).await?;
    }
    Ok(())
}

/// Before all of a repository's jobs are placed afresh.
pub async fn forget_components(db: &mut Db, repository: RepositoryId) -> Result<()> {
    sqlx::query!(
        "UPDATE lane SET components = '{}' WHERE id IN (
            SELECT lane_id FROM run JOIN pipeline ON pipeline.id = pipeline_id WHERE pipeline.repository_id = $1
        )",
        repository.0
    )
    .execute(db)
    .await
    .map(drop)
}

/// Lanes that were stored under the repository where a pipeline ran go on under the one that it
/// tested, with all their ids. Its runs lose the commit of the former. Must be called in a
/// transaction.
pub async fn hand_over(
    db: &mut Db,
    pipeline: PipelineId,
    project: &str,
    tested: RepositoryId,
) -> Result<()> {
    let project = lanes::lock_project(db, project).await?;
    sqlx::query!(
        "WITH moved AS (
            UPDATE lane SET repository_id = $3, is_judged = false FROM pipeline p
            WHERE p.id = $1 AND (lane.project_id, lane.repository_id) = ($2, p.repository_id)
                AND lane.pull_number IS NULL AND lane.id IN (SELECT lane_id FROM run WHERE pipeline_id = $1)
                AND NOT EXISTS (
                    SELECT FROM lane taken
                    WHERE (taken.project_id, taken.repository_id, taken.branch, taken.target, taken.variant)
                            = ($2, $3, lane.branch, lane.target, lane.variant)
                        AND taken.purpose = lane.purpose AND taken.pull_number IS NULL
                )
            RETURNING lane.id
        )
        UPDATE run SET commit_sha = NULL, committed_at = NULL FROM pipeline p
        WHERE p.id = $1 AND run.pipeline_id = $1 AND run.commit_sha = p.head_sha AND run.lane_id IN (
            SELECT id FROM moved UNION SELECT id FROM lane WHERE (project_id, repository_id) = ($2, $3)
        )",
        pipeline.0,
        project.0,
        tested.0,
    )
    .execute(db)
    .await
    .map(drop)
}

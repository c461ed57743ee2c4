//! The jobs that grids are made of.

use crate::{
    model::{JobId, JobResult, LaneId, Os, PipelineId, Role, Target, Time},
    store::{Db, Result},
    triage::grid::{GridJob, Place},
};

/// The last attempt at each job of these wholes. With a component, only its own jobs and the failed
/// ones that may block them.
pub async fn jobs(
    db: &mut Db,
    wholes: &[PipelineId],
    component: Option<&str>,
) -> Result<Vec<GridJob>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id!: JobId", whole_id AS "whole_id!: PipelineId", role AS "role!: Role",
            component AS "component!", os AS "os!: Os", target AS "target!", result AS "result!: JobResult",
            result <> 'failed' AND EXISTS (SELECT FROM report WHERE job_id = job.id AND failed > 0)
                AS "has_failed_test!"
        FROM jobs_of_wholes($1) job
        WHERE $2::text IS NULL OR component = $2 OR role IN ('build', 'sanity') AND result = 'failed'"#,
        wholes as &[PipelineId],
        component,
    );
    let jobs = rows.fetch_all(db).await?.into_iter().map(|row| GridJob {
        id: row.id,
        pipeline: row.whole_id,
        role: row.role,
        place: Place { component: row.component, os: row.os, target: row.target.into() },
        result: row.result,
        has_failed_test: row.has_failed_test,
    });
    Ok(jobs.collect())
}

/// The whole in which a lane of jobs last ran.
pub struct LaneWhole {
    pub lane: LaneId,
    pub whole: PipelineId,
    pub workflow: String,
    pub event: String,
    pub created_at: Time,
}

/// Newest first.
pub async fn latest_of_lanes(db: &mut Db) -> Result<Vec<LaneWhole>> {
    sqlx::query_as!(
        LaneWhole,
        r#"SELECT lane.id AS "lane!", whole.id AS whole, whole.workflow_name AS workflow, whole.event,
            whole.created_at
        FROM triaged_lane lane
        JOIN run ON run.id = lane.latest_run_id
        JOIN pipeline part ON part.id = run.pipeline_id
        JOIN pipeline whole ON whole.id = coalesce(part.part_of, part.id)
        WHERE lane.purpose = 'jobs' ORDER BY whole.created_at DESC, whole.id DESC"#
    )
    .fetch_all(db)
    .await
}

/// How many jobs of a whole ended in one way, on one branch and target.
pub struct Tally {
    pub whole: PipelineId,
    pub project: String,
    pub branch: String,
    pub target: Target,
    pub result: JobResult,
    pub is_gate: bool,
    pub jobs: i64,
}

pub async fn tallies(db: &mut Db, wholes: &[PipelineId]) -> Result<Vec<Tally>> {
    if wholes.is_empty() {
        return Ok(Vec::new());
    }
    sqlx::query_as!(
        Tally,
        r#"SELECT whole_id AS "whole!", project AS "project!", branch AS "branch!", target AS "target!",
            result AS "result!: JobResult", role IN ('build', 'sanity') AS "is_gate!", count(*) AS "jobs!"
        FROM jobs_of_wholes($1) GROUP BY 1, 2, 3, 4, 5, 6"#,
        wholes as &[PipelineId],
    )
    .fetch_all(db)
    .await
}

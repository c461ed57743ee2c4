//! What shows that a source's rules no longer fit its CI.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{Job, Pipeline, ProviderName, RunId, Target},
    store::{Db, Result},
};

/// Of each workflow and event, only so many pipelines of a day are looked at.
const PIPELINES_PER_DAY: i64 = 20;

/// One of each kind of job in the 60 days up to the repository's newest pipeline, with all that a rule can
/// ask about. Its pipeline's time is that of the newest job of its kind, and the newest come first.
pub async fn kinds_of_jobs(db: &mut Db, repository: &str) -> Result<Vec<(Pipeline, Job)>> {
    let rows = sqlx::query!(
        r#"WITH own AS NOT MATERIALIZED (
            SELECT p.* FROM pipeline p JOIN repository r ON r.id = repository_id
            WHERE lower(r.name) = lower($1) AND read_attempt <> 0
        ), recent AS (
            SELECT *, row_number() OVER (
                PARTITION BY workflow_path, event, head_branch ~ '[0-9]$', created_at::date ORDER BY created_at DESC
            ) AS place,
            -- Other titles are those of commits.
            CASE WHEN event IN ('workflow_dispatch', 'schedule') THEN title END AS own_title,
            CASE WHEN pull_number IS NULL AND NOT from_fork THEN translate(head_branch, '0123456789', '') END AS head
            FROM own WHERE created_at > (SELECT max(created_at) FROM own) - interval '60 days'
        )
        SELECT p.provider AS "provider!: ProviderName", workflow_path AS "workflow_path!", event AS "event!",
            min(title) AS "title!", min(head_branch) AS "head_branch!", max(created_at) AS "created_at!",
            job.name, labels, min(runner) AS runner
        FROM recent p JOIN job ON job.pipeline_id = p.id WHERE place <= $2
        GROUP BY p.provider, workflow_path, event, translate(own_title, '0123456789', ''), head, job.name, labels
        ORDER BY max(created_at) DESC"#,
        repository,
        PIPELINES_PER_DAY,
    );
    let kinds = rows.fetch_all(db).await?.into_iter().map(|row| {
        let pipeline = Pipeline {
            provider: row.provider,
            workflow_path: row.workflow_path,
            event: row.event,
            title: row.title,
            head_branch: row.head_branch,
            created_at: row.created_at,
            ..Pipeline::default()
        };
        (pipeline, Job { name: row.name, labels: row.labels, runner: row.runner, ..Job::default() })
    });
    Ok(kinds.collect())
}

/// A lane whose latest run has the results of jobs that are not shards of each other.
#[derive(Serialize, JsonSchema)]
pub struct CrowdedLane {
    pub project: String,
    pub branch: String,
    pub target: Target,
    pub variant: String,
    pub run: RunId,
    /// Their names.
    pub jobs: Vec<String>,
}

/// The stages of a Jenkins build share a lane on purpose, and so do the checks on a commit.
pub async fn crowded_lanes(db: &mut Db) -> Result<Vec<CrowdedLane>> {
    sqlx::query_as!(
        CrowdedLane,
        r#"SELECT project.name AS project, lane.branch AS "branch!", lane.target AS "target!",
            lane.variant AS "variant!", lane.latest_run_id AS "run!", array_agg(DISTINCT job.name) AS "jobs!"
        FROM live_lane lane
        JOIN project ON project.id = lane.project_id
        JOIN report ON report.run_id = lane.latest_run_id
        JOIN job ON job.id = report.job_id AND job.reported_as = 'job' AND job.provider <> 'jenkins'
        GROUP BY 1, 2, 3, 4, 5
        HAVING count(DISTINCT job.series) > 1 AND count(DISTINCT job.name) > count(DISTINCT job.shard)
        ORDER BY 1, 2, 3, 4"#
    )
    .fetch_all(db)
    .await
}

//! The job failures that a week brought, and those that it ended.

use crate::{
    model::{CauseId, JobId, LaneId, Time},
    store::{Db, Result},
};

/// One project's new job failures with one cause.
pub struct JobCause {
    pub project: String,
    pub id: CauseId,
    pub title: String,
    pub jobs: i64,
    pub branches: Vec<String>,
    pub targets: Vec<String>,
    pub components: Vec<String>,
    pub tickets: Vec<String>,
}

/// Those of jobs that failed when they last ran in the week, and not in that way before it.
pub async fn new_in(
    db: &mut Db,
    project: Option<&str>,
    start: Time,
    end: Time,
) -> Result<Vec<JobCause>> {
    sqlx::query_as!(
        JobCause,
        r#"WITH failed AS MATERIALIZED (
            SELECT lane.id AS lane_id, project.name AS project, branch, target, components, test_id, cause_id
            FROM lane JOIN project ON project.id = project_id
            CROSS JOIN LATERAL (
                SELECT id, failed FROM run WHERE lane_id = lane.id AND ran_at >= $2 AND ran_at < $3
                ORDER BY ordered_at DESC, ran_at DESC LIMIT 1
            ) last
            JOIN failure f ON f.run_id = last.id AND f.verdict = 'failed'
            WHERE purpose = 'jobs' AND pull_number IS NULL AND target <> 'cuda' AND last.failed > 0
                AND ($1::text IS NULL OR project.name = $1)
                AND NOT EXISTS (
                    SELECT FROM failure before
                    WHERE (before.test_id, before.cause_id, before.verdict) = (f.test_id, f.cause_id, 'failed')
                        AND before.run_id = (
                            SELECT id FROM run WHERE lane_id = lane.id AND ran_at < $2
                            ORDER BY ordered_at DESC, ran_at DESC LIMIT 1
                        )
                )
        )
        SELECT project AS "project!", head.id, head.title, count(DISTINCT (lane_id, test_id)) AS "jobs!",
            array_agg(DISTINCT branch) AS "branches!", array_agg(DISTINCT target) AS "targets!",
            array_remove(array_agg(DISTINCT components[1]), NULL) AS "components!",
            array_remove(array_agg(DISTINCT key), NULL) AS "tickets!"
        FROM failed
        JOIN cause own ON own.id = cause_id
        JOIN cause head ON head.id = coalesce(own.merged_into, own.id)
        LEFT JOIN LATERAL (SELECT key FROM tickets_of(lane_id, test_id, cause_id) OFFSET 0) ticket ON true
        GROUP BY project, head.id ORDER BY project, head.id"#,
        project,
        start,
        end,
    )
    .fetch_all(db)
    .await
}

/// The jobs of one lane, which had a job failure when the week began.
pub struct Recovered {
    pub lane: LaneId,
    pub project: String,
    pub branch: String,
    pub target: String,
    pub component: Option<String>,
    /// One of those of its last run in the week, which all passed.
    pub job: JobId,
    /// That of the cause with which one of them had failed.
    pub title: String,
}

pub async fn recovered_in(
    db: &mut Db,
    project: Option<&str>,
    start: Time,
    end: Time,
) -> Result<Vec<Recovered>> {
    sqlx::query_as!(
        Recovered,
        r#"SELECT lane.id AS lane, project.name AS project, branch, target, components[1] AS component,
            ended.job AS "job!", before.title AS "title!"
        FROM lane JOIN project ON project.id = project_id
        CROSS JOIN LATERAL (
            SELECT title, count(*) OVER () AS jobs FROM failure f JOIN cause ON cause.id = f.cause_id
            WHERE f.verdict = 'failed' AND f.run_id = (
                SELECT id FROM run WHERE lane_id = lane.id AND ran_at < $2
                ORDER BY ordered_at DESC, ran_at DESC LIMIT 1
            )
            ORDER BY title LIMIT 1
        ) before
        CROSS JOIN LATERAL (
            SELECT id FROM run WHERE lane_id = lane.id AND ran_at >= $2 AND ran_at < $3
            ORDER BY ordered_at DESC, ran_at DESC LIMIT 1
        ) last
        CROSS JOIN LATERAL (
            SELECT min(job.id) AS job, count(*) AS jobs, bool_and(conclusion = 'success') AS have_passed
            FROM report JOIN job ON job.id = job_id WHERE run_id = last.id
        ) ended
        WHERE purpose = 'jobs' AND pull_number IS NULL AND target <> 'cuda'
            AND ($1::text IS NULL OR project.name = $1) AND have_passed AND ended.jobs >= before.jobs
        ORDER BY project.name, components[1], branch, target"#,
        project,
        start,
        end,
    )
    .fetch_all(db)
    .await
}

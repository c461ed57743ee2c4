//! What a pull request's verdict rests on, in brief, so that a list need not judge it again.

use crate::{
    model::PullId,
    store::{Db, Result},
};

/// It changes with the pull request's own results, with its base's, and with what people decide.
#[derive(Hash)]
pub struct Stamp {
    pub pull: PullId,
    state: String,
}

/// One that CI has left nothing for is left out.
pub async fn of(db: &mut Db, pulls: &[PullId]) -> Result<Vec<Stamp>> {
    sqlx::query_as!(
        Stamp,
        r#"WITH base AS (
            SELECT repository_id, branch, sum(latest_run_id) AS runs FROM lane
            WHERE pull_number IS NULL GROUP BY repository_id, branch
        )
        SELECT pull.id AS pull, concat_ws(' ',
            pull.head_sha, own_runs.state, own_jobs.state, base.runs, current_date,
            (SELECT sum(revision) FROM known_issue), (SELECT sum(merged_into) FROM cause WHERE merged_into IS NOT NULL)
        ) AS "state!"
        FROM pull
        LEFT JOIN base ON (base.repository_id, base.branch) = (pull.repository_id, pull.base_branch)
        CROSS JOIN LATERAL (
            SELECT sum(run.id + run.revision) AS state FROM lane JOIN run ON run.lane_id = lane.id
            WHERE (lane.repository_id, pull_number) = (pull.repository_id, pull.number)
        ) own_runs
        CROSS JOIN LATERAL (
            SELECT sum(hashtext(concat(id, result, state))) AS state FROM job
            WHERE (tested_repository_id, pull_number) = (pull.repository_id, pull.number)
        ) own_jobs
        WHERE pull.id = ANY ($1) AND coalesce(own_runs.state, own_jobs.state) IS NOT NULL"#,
        pulls as &[PullId]
    )
    .fetch_all(db)
    .await
}

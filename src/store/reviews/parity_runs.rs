//! Reads the runs among which parity chooses: those of the commits that CUDA has tested.

use std::sync::Arc;

use crate::{
    model::Time,
    store::{
        Db, Result,
        caches::{Question, memory},
    },
    triage::parity_basis::{Commits, SideRun},
};

const RUNS_PER_LANE: i64 = 400;

#[derive(Hash)]
struct CommitsUntil<'a> {
    project: &'a str,
    until: Time,
}

impl Question for CommitsUntil<'_> {
    type Answer = Arc<Commits>;
}

pub async fn commits(db: &mut Db, project: &str, until: Time) -> Result<Arc<Commits>> {
    let slot = memory::until_write(db, &CommitsUntil { project, until }).await?;
    slot.get_or_try_init(|| read(db, project, until)).await.cloned()
}

async fn read(db: &mut Db, project: &str, until: Time) -> Result<Arc<Commits>> {
    let runs = sqlx::query_as!(
        SideRun,
        r#"WITH own AS (
            SELECT lane.* FROM lane JOIN project ON project.id = project_id
            WHERE name = $1 AND pull_number IS NULL AND purpose = 'health'
        ), recent AS (
            SELECT run.*, own.target, own.variant, own.branch,
                coalesce(commit_sha, key) AS commit_key
            FROM own
            CROSS JOIN LATERAL (
                SELECT id, lane_id, revision, complete, commit_sha, key, ran_at, ordered_at
                FROM run WHERE lane_id = own.id AND ordered_at < $2 AND ran_at < $2
                ORDER BY ordered_at DESC LIMIT $3
            ) run
            WHERE EXISTS (SELECT FROM own WHERE target = 'cuda')
        )
        SELECT id AS run, lane_id AS lane, revision, complete, target, variant, branch,
            commit_sha AS commit, commit_key AS "commit_key!", ran_at AS at, ordered_at
        FROM recent
        WHERE commit_key IN (SELECT commit_key FROM recent WHERE target = 'cuda')"#,
        project,
        until,
        RUNS_PER_LANE
    )
    .fetch_all(db)
    .await?;
    Ok(Arc::new(Commits::new(project, runs)))
}
